"""Write the instructor's report of one homework's scores, common mistakes and flags."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from missingkit.course.folder import Course
from missingkit.course.gradebook.overrides import ADJUSTED_PREFIX
from missingkit.course.gradebook.results import (
    GRADED_STATUSES,
    create_ungraded_error,
    group_by_cause,
)
from missingkit.course.marks import QuestionResult, Result, read_marks
from missingkit.course.messages import UNANSWERED
from missingkit.course.nbgrader_adapter.database import open_snapshot
from missingkit.course.nbgrader_adapter.scores import read_failures
from missingkit.course.pages.layout import write_page
from missingkit.course.settings import load_settings

BIN_COUNT = 10
MAX_MISTAKES = 10


@dataclass(frozen=True)
class QuestionSummary:
    """Statistics of the graded answers to one question."""

    title: str
    max_score: float
    graded_count: int
    mean_proportion: float  # of max_score
    full_score_count: int


def write_report(course: Course, homework: str) -> Path:
    """Write the report on ``homework`` to reports/, and return its path."""
    results = read_marks(course, homework)
    graded = [result for result in results if result.status in GRADED_STATUSES]
    ungraded = {result.student for result in results if result.status == "ungraded"}
    with open_snapshot(course) as database:
        causes = {s: c for s, c in read_failures(database, homework).items() if s in ungraded}
    if not graded and not causes:
        raise create_ungraded_error(homework)
    # Until every written part is graded, totals would mix final and provisional scores.
    is_final = all(result.status == "graded" for result in graded) or not graded[0].auto_max
    scores = [r.score if is_final else r.auto_score for r in graded if is_final or r.questions]
    max_score = results[0].max_score if is_final else results[0].auto_max
    settings = load_settings(course).get_homework(homework)
    return write_page(
        course.root / "reports" / f"{homework}.html",
        "report.html",
        homework=homework,
        results=results,
        graded=graded,
        failures=group_by_cause(causes),
        pending=[result for result in graded if any(q.to_mark for q in result.questions)],
        dropped=settings.drop,
        credited=settings.full_credit,
        adjustments=list_adjusted_scores(graded),
        is_final=is_final,
        max_score=max_score,
        scores={"median": median(scores), "mean": fmean(scores)} if scores else None,
        bin_counts=compute_histogram(scores, max_score),
        questions=summarize_questions(graded),
        mistakes=count_common_mistakes(graded),
    )


def list_adjusted_scores(results: list[Result]) -> list[tuple[str, str, float, float, str]]:
    """Return the student, title, score, maximum and reason of each adjusted score."""
    rows = []
    for result in results:
        scores = [("Total", result.score, result.max_score, result.note)]
        scores += [(q.title, q.score, q.max_score, q.note) for q in result.questions]
        rows += [
            (result.student, title, score, max_score, note.removeprefix(ADJUSTED_PREFIX))
            for title, score, max_score, note in scores
            if note.startswith(ADJUSTED_PREFIX)
        ]
    return rows


def compute_histogram(scores: list[float], max_score: float) -> list[int]:
    """Count the ``scores`` in each tenth of ``max_score``. The last bin includes ``max_score``."""
    positions = (round(BIN_COUNT * score / (max_score or 1), 9) for score in scores)
    counts = Counter(min(int(position), BIN_COUNT - 1) for position in positions)
    return [counts[index] for index in range(BIN_COUNT)]


def summarize_questions(results: list[Result]) -> list[QuestionSummary]:
    """Summarize each question that has a graded answer, lowest mean proportion first."""
    answers: dict[str, list[QuestionResult]] = defaultdict(list)
    for result in results:
        for question in result.questions:
            if question.max_score and not question.to_mark:
                answers[question.id].append(question)
    rows = [
        QuestionSummary(
            title=graded[0].title,
            max_score=graded[0].max_score,
            graded_count=len(graded),
            mean_proportion=fmean(answer.score / answer.max_score for answer in graded),
            full_score_count=sum(answer.score >= answer.max_score for answer in graded),
        )
        for graded in answers.values()
    ]
    return sorted(rows, key=lambda row: row.mean_proportion)


def count_common_mistakes(results: list[Result]) -> list[tuple[tuple[str, str, str], int]]:
    """Return the most frequent (title, hint, lecture) of lost points, each with its count."""
    counts = Counter(
        (question.title, hint, question.lecture)
        for result in results
        for question in result.questions
        if question.score < question.max_score
        for hint in dict.fromkeys(question.hints)
        if hint != UNANSWERED  # one blank notebook would fill the list
    )
    return counts.most_common(MAX_MISTAKES)
