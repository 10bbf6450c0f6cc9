"""Export every homework's scores, and each student's total for the term."""

from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from statistics import fmean

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.gradebook.usage import list_used_homeworks
from missingkit.course.io.file_errors import translate_sheet_errors
from missingkit.course.marks import Result, read_marks
from missingkit.course.messages import format_count, format_names
from missingkit.course.roster.store import Roster
from missingkit.course.settings import load_settings
from missingkit.course.submissions.deadlines import Deadlines
from missingkit.course.workflows.export import check_overwrite, round_score
from missingkit.data.spreadsheets import write_csv


def export_term(course: Course, output: Path) -> list[str]:
    """Write a row for each student to ``output``, and return lines that summarize it."""
    settings, results = load_settings(course), _read_collected_results(course)
    submitters = {student for each in results.values() for student in each}
    students = sorted(submitters.union(Roster.load(course).list_expected()))
    maxima = {name: next(iter(each.values())).max_score for name, each in results.items()}
    weights = {name: settings.get_homework(name).weight for name in results if maxima[name]}
    weights = {name: weight for name, weight in weights.items() if weight}
    drop_count = max(0, min(int(settings.total.drop_lowest), len(weights) - 1))

    scores, notes = {}, []
    for name, homework_results in results.items():
        scores[name] = _select_scores(course, name, homework_results, students)
        pending = [student for student in students if scores[name][student] is None]
        missing = [s for s in students if s not in homework_results and s not in pending]
        notes += format_names(f"{name} is not final", pending)
        notes += format_names(f"{name} was not submitted, and counts as 0", missing)

    rows, final_count = [], 0
    for student in students:
        own_scores = {name: scores[name][student] for name in results}
        proportions = {
            name: score / maxima[name]
            for name in weights
            if (score := own_scores[name]) is not None
        }
        is_final = bool(weights) and len(proportions) == len(weights)
        total = compute_total(proportions, weights, drop_count) if is_final else None
        final_count += is_final
        values = (*own_scores.values(), total)
        rows.append([student, *("" if value is None else round_score(value) for value in values)])
    with translate_sheet_errors():
        check_overwrite(output, is_header=lambda c: c[:1] + c[-1:] == ["student_id", "total"])
        write_csv(output, [["student_id", *results, "total"], *rows])

    terms = (f"{name} (out of {maxima[name]:g}, weight {weights[name]:g})" for name in weights)
    dropped = f", without each student's lowest {drop_count}" if drop_count else ""
    uncollected = [name for name in course.list_homeworks() if name not in results]
    return [
        f"Wrote {format_count(len(rows), 'student')} to {output}; {final_count} with a total.",
        f"The total is the weighted mean percentage of {', '.join(terms) or 'nothing'}{dropped}.",
        *notes,
        *format_names("Left out, as nothing has been collected", uncollected),
    ]


def compute_total(
    proportions: Mapping[str, float], weights: Mapping[str, float], drop_count: int
) -> float:
    """Return the weighted mean percentage, without the ``drop_count`` lowest ``proportions``.

    Of equal proportions, the one with the largest weight is dropped first.
    """
    names = sorted(weights, key=lambda name: (round(proportions[name], 9), -weights[name]))
    kept = names[drop_count:]
    return 100 * fmean([proportions[name] for name in kept], [weights[name] for name in kept])


def _read_collected_results(course: Course) -> dict[str, dict[str, Result]]:
    """Return the results that are not missing, by homework and student id."""
    collected = {}
    for name in list_used_homeworks(course):  # so that an unfinished draft is not loaded
        if results := {r.student: r for r in read_marks(course, name) if r.status != "missing"}:
            collected[name] = results
    if not collected:
        raise CourseError("No homework has been collected. Run `missingkit collect` first.")
    return collected


def _select_scores(
    course: Course, homework: str, results: Mapping[str, Result], students: list[str]
) -> dict[str, float | None]:
    """Return each final score, or None. Missing work scores 0 once any extension has expired."""
    extensions, now = Deadlines(course, homework).extensions, datetime.now(UTC)
    scores: dict[str, float | None] = {}
    for student in students:
        if result := results.get(student):
            scores[student] = result.score if result.status == "graded" else None
        else:
            scores[student] = None if extensions.get(student, now) > now else 0.0
    return scores
