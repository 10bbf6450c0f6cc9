"""Format counts, lists and suggestions for the commands' messages."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches

MAX_NAMES = 30
UNANSWERED = "This question has not been answered."


def format_names(label: str, names: Sequence[str]) -> list[str]:
    """Return one line with a count and the names, or no line if there are none."""
    more = f", and {len(names) - MAX_NAMES} more" if len(names) > MAX_NAMES else ""
    return [f"{label} ({len(names)}): {', '.join(names[:MAX_NAMES])}{more}"] if names else []


def format_bullets(label: str, sentences: Sequence[str]) -> list[str]:
    """Return a heading and a line for each sentence, with control characters escaped."""
    lines = ["".join(c if c.isprintable() else ascii(c)[1:-1] for c in s) for s in sentences]
    return [f"{label} ({len(lines)}):", *(f"  {line}" for line in lines)] if lines else []


def describe_holds(holds_by_student: Mapping[str, Sequence[str]]) -> list[str]:
    """Return two lines for each distinct reason that a score is not final: who, and the remedy."""
    students_by_hold: dict[str, list[str]] = {}
    for student, holds in holds_by_student.items():
        for hold in holds:
            students_by_hold.setdefault(hold, []).append(student)
    return [
        *(*format_names("Not final", students), f"  {hold}")
        for hold, students in students_by_hold.items()
    ]


def format_count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def suggest_choice(text: str, choices: Collection[str]) -> str:
    """Return a sentence with the choice closest to ``text``, or with all choices if few."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if closest := get_close_matches(text.lower(), by_lower_case, n=1):
        return f" Did you mean {by_lower_case[closest[0]]!r}?"
    return f" The choices are: {', '.join(choices)}." if 0 < len(choices) <= 12 else ""
