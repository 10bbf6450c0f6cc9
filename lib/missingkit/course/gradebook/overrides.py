"""Applies `drop`, `full_credit` and adjustments to a student's stored scores.

They are applied whenever scores are read, so regrading cannot undo them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from missingkit.course.errors import CourseError
from missingkit.course.gradebook.results import QuestionResult, Result
from missingkit.course.homework.loading import GradedCell
from missingkit.course.messages import suggest_choice
from missingkit.course.nbgrader_adapter.adjustments import Adjustment
from missingkit.course.settings import FILE_NAME, Settings

type QuestionKey = tuple[str, str]  # the notebook's name and the question's id

TOTAL_KEY: QuestionKey = ("", "")
ADJUSTED_PREFIX = "Adjusted by your instructor: "
DROPPED_NOTE = "This question was dropped for the whole class, and does not count."
FULL_CREDIT_NOTE = "The whole class has full credit for this question."


def find_graded_cell(parts: Sequence[GradedCell], name: str, source: str) -> GradedCell:
    """Return the question whose id, or ``NOTEBOOK/ID``, is ``name``. Errors mention ``source``."""
    matches = [part for part in parts if name in (part.id, f"{part.notebook}/{part.id}")]
    if len(matches) == 1:
        return matches[0]
    if matches:
        choices = " or ".join(f"{part.notebook}/{part.id}" for part in matches)
        raise CourseError(f"{name!r} {source} is in several notebooks. Write {choices}.")
    advice = suggest_choice(name, [part.id for part in parts])
    raise CourseError(f"{name!r} {source} is not the id of a question.{advice}")


class Overrides:
    """One homework's settings and current adjustments."""

    def __init__(
        self,
        homework: str,
        parts: Sequence[GradedCell],
        settings: Settings,
        history: Iterable[Adjustment] = (),
    ) -> None:
        def resolve_keys(setting: str) -> set[QuestionKey]:
            source = f"({setting} under [homework.{homework}] in {FILE_NAME})"
            names = getattr(settings.get_homework(homework), setting)
            cells = (find_graded_cell(parts, name, source) for name in names)
            return {(cell.notebook, cell.id) for cell in cells}

        self.keys = [(part.notebook, part.id) for part in parts]
        self.dropped, self.credited = resolve_keys("drop"), resolve_keys("full_credit")
        if conflicts := self.dropped & self.credited:
            raise CourseError(
                f"{min(conflicts)[1]!r} is in both drop and full_credit under "
                f"[homework.{homework}] in {FILE_NAME}. Remove it from one."
            )
        self.adjustments: dict[str, dict[QuestionKey, Adjustment]] = defaultdict(dict)
        for adjustment in history:
            current = self.adjustments[adjustment.student_id]
            current[key := (adjustment.notebook, adjustment.question)] = adjustment
            if adjustment.score is None:
                del current[key]

    def apply_to_questions(
        self, student: str, questions: Iterable[QuestionResult], is_graded: bool = True
    ) -> list[QuestionResult]:
        """Return ``questions`` after `drop` and, if ``is_graded``, the other overrides."""
        results = []
        for key, question in zip(self.keys, questions, strict=True):
            final = replace(question, hints=(), to_mark=False)
            if key in self.dropped:
                question = replace(final, score=0.0, max_score=0.0, note=DROPPED_NOTE)
            elif is_graded and (adjustment := self.adjustments[student].get(key)):
                score = adjustment.scale_score(question.max_score)
                hints = question.hints if score < question.max_score else ()
                question = replace(
                    final, score=score, hints=hints, note=ADJUSTED_PREFIX + adjustment.reason
                )
            elif is_graded and key in self.credited:
                score = max(question.score, question.max_score)  # extra credit is kept
                question = replace(final, score=score, note=FULL_CREDIT_NOTE)
            results.append(question)
        return results

    def apply_to_total(self, result: Result, work: str | None) -> Result:
        """Apply an adjusted total, and hold the score if an adjustment predates a resubmission.

        ``work`` is the fingerprint of the current submission, or None if there is none.
        """
        adjustments = self.adjustments[result.student]
        if total := adjustments.get(TOTAL_KEY):
            result = replace(
                result,
                status="graded",
                score=total.scale_score(result.max_score),
                late_penalty=0.0,
                flags=tuple(flag for flag in result.flags if flag not in result.holds),
                holds=(),
                note=ADJUSTED_PREFIX + total.reason,
                questions=tuple(replace(question, to_mark=False) for question in result.questions)
                if result.status in ("graded", "needs_marking")
                else (),
            )
            effective = [total]
        else:
            keys = set(self.keys) - self.dropped
            effective = [adjustment for key, adjustment in adjustments.items() if key in keys]
        holds = tuple(
            f"The adjustment of {adjustment.question or 'the total'} predates the current "
            f"submission. Repeat `missingkit adjust {result.homework}`, or run it with --clear."
            for adjustment in effective
            if work not in (None, adjustment.work)
        )
        if not holds or result.status not in ("graded", "needs_marking"):
            return result
        flags, holds = (*holds, *result.flags), (*holds, *result.holds)
        return replace(result, status="needs_marking", flags=flags, holds=holds)
