"""Write the instructor's report of similar submissions."""

from dataclasses import dataclass
from pathlib import Path

from missingkit._utils.progress import track_progress
from missingkit.course.folder import Course
from missingkit.course.gradebook.usage import require_submissions
from missingkit.course.homework.cache import load_cached_homework
from missingkit.course.io.file_errors import translate_sheet_errors
from missingkit.course.marks import read_marks
from missingkit.course.pages.layout import write_page
from missingkit.course.similarity.answers import AnswerReader
from missingkit.course.similarity.evidence import collect_evidence
from missingkit.course.similarity.ranking import SOLUTION_INDEX, Comparison
from missingkit.course.submissions.attempts import read_histories
from missingkit.data.spreadsheets import write_csv

COLUMNS = ("student_a", "student_b", "score")
MAX_SHOWN_PAIRS = 50


@dataclass(frozen=True)
class SimilarityReport:
    page: Path
    table: Path
    rows: list[tuple[str, str, float]]
    unreadable: list[str]  # the students who have no usable notebook


def write_similarity_report(course: Course, homework: str) -> SimilarityReport:
    """Rank the pairs of submissions, and write them to reports/ as a page and as CSV."""
    loaded = load_cached_homework(course, homework)
    students = require_submissions(course, homework)
    reader, parts = AnswerReader(course, loaded), loaded.graded_cells
    results = {result.student: result for result in read_marks(course, homework)}
    answers, names = [reader.read_solution()], ["solution", *students]
    for student in track_progress(students, "Reading submissions"):
        hints = {
            (part.notebook, cell): question.hints
            for part, question in zip(parts, results[student].questions, strict=False)
            for cell in part.answers
        }
        answers.append(reader.read_student(student, hints))

    histories = read_histories(course, homework)
    groups = {s: history.current.group for s, history in histories.items() if history.current}
    comparison = Comparison(answers)
    pairs = [
        pair
        for pair in comparison.rank_pairs()
        if not (group := groups.get(names[pair.first])) or group != groups.get(names[pair.second])
    ]
    rows = []
    for pair in pairs:
        a, b = names[pair.first], names[pair.second]
        if pair.first == SOLUTION_INDEX:
            a, b = b, a
        rows.append((a, b, round(pair.score, 1)))

    table = course.root / "reports" / f"{homework}-similarity.csv"
    with translate_sheet_errors():
        write_csv(table, [COLUMNS, *rows])
    titles = {(part.notebook, cell): part.title for part in parts for cell in part.answers}
    unreadable = [name for name, each in zip(students, answers[1:], strict=True) if not each]
    page = write_page(
        table.with_suffix(".html"),
        "similarity.html",
        homework=homework,
        student_count=len(students),
        pair_count=len(pairs),
        unreadable=unreadable,
        ungraded=[student for student in students if results[student].status == "ungraded"],
        pairs=[
            (names[p.first], names[p.second], p.score, collect_evidence(comparison, p, titles))
            for p in pairs[:MAX_SHOWN_PAIRS]
        ],
    )
    return SimilarityReport(page, table, rows, unreadable)
