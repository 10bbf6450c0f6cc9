"""Export scores as a CSV table, or into a copy of a platform's gradebook file."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from missingkit._utils.atomic_write import write_atomically
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.io.file_errors import translate_sheet_errors
from missingkit.course.marks import Result, read_marks
from missingkit.course.messages import describe_holds, format_bullets, format_count, format_names
from missingkit.course.platforms.numbers import parse_number
from missingkit.course.platforms.registry import read_gradebook_file
from missingkit.course.platforms.sheets import GradebookFile
from missingkit.course.roster.store import Roster
from missingkit.course.submissions.deadlines import Deadlines
from missingkit.data.spreadsheets import SheetError, read_sheet, write_csv
from missingkit.data.workbooks import edit_workbook

COLUMNS = ["student_id", "assignment", "score", "max_score", "auto_score", "auto_max", "status"]
EXEMPT_CELLS = ("EX", "N/A")  # excused, and not assigned


@dataclass
class Export:
    """The result of `export_scores`. The lists, except ``notes``, contain student ids."""

    output: Path
    column: str = ""
    final: list[str] = field(default_factory=list)
    needs_marking: list[str] = field(default_factory=list)
    ungraded: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    excused: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    not_in_sheet: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    holds: dict[str, tuple[str, ...]] = field(default_factory=dict)

    def __str__(self) -> str:
        destination = f'column "{self.column}" of {self.output}' if self.column else self.output
        lines = [f"Wrote {format_count(len(self.final), 'final score')} to {destination}."]
        lines += format_names("Replaced a different score", self.replaced)
        lines += format_names("No score yet, needs manual grading", self.needs_marking)
        lines += format_names("No score yet, not graded", self.ungraded)
        lines += describe_holds(self.holds)
        lines += format_names("No score, nothing submitted", self.missing)
        lines += format_names("No score, excused or not assigned", self.excused)
        lines += format_names(
            "NOT exported, as no one row of the sheet is theirs", self.not_in_sheet
        )
        return "\n".join(lines + format_bullets("Notes", self.notes))


def export_scores(
    course: Course,
    homework: str,
    output: str | Path,
    sheet: str | Path | None = None,
    column: str | None = None,
    key_column: str | None = None,
    encoding: str | None = None,
    max_score: float | None = None,
) -> Export:
    """Write a homework's final scores to ``output``: as a table, or in a copy of ``sheet``.

    ``key_column`` and ``encoding`` are those of ``sheet``, and ``max_score`` is the maximum of its
    column, which overrides the one that the file states.
    """
    course.require_homework(homework)
    output = Path(output)
    options = {"column": column, "key-column": key_column, "max-score": max_score}
    if not sheet and (name := next(filter(options.get, options), None)):
        raise CourseError(f"--{name} applies to the platform's file. Give that with --sheet.")
    deadlines = Deadlines(course, homework)
    file = read_gradebook_file(sheet, key_column, encoding) if sheet else None
    results = {result.student: result for result in read_marks(course, homework)}
    roster = Roster.load(course)

    summary = Export(output, notes=deadlines.notes + (file.notes if file else []))
    submitted = {student for student, result in results.items() if result.status != "missing"}
    if not submitted:
        raise CourseError(
            f"Nobody's {homework} has been collected. Run `missingkit collect` first."
        )
    summary.missing = sorted(set(roster.list_expected()) - submitted)
    summary.needs_marking = [s for s, r in results.items() if any(q.to_mark for q in r.questions)]
    summary.holds = {student: result.holds for student, result in results.items() if result.holds}
    summary.ungraded = [s for s, result in results.items() if result.status == "ungraded"]
    summary.final = [s for s, result in results.items() if result.status == "graded"]
    with translate_sheet_errors():
        check_overwrite(output, file)
        if file:
            title = column or deadlines.settings.get_homework(homework).column
            scores = _select_scores(file, title, max_score, homework, results, roster, summary)
            write_atomically(output, _write_scores(file, scores, output))
        else:
            students = sorted(submitted.union(summary.missing))
            write_csv(output, [COLUMNS, *(_format_row(s, homework, results) for s in students)])
    return summary


def check_overwrite(
    output: Path,
    file: GradebookFile | None = None,
    is_header: Callable[[list[str]], bool] = lambda cells: cells == COLUMNS,
) -> None:
    """Raise CourseError if ``output`` exists and is not an earlier export of the same kind."""
    if not output.exists() or (output.is_file() and output.stat().st_size == 0):
        return
    if file and output.samefile(file.sheet.path):
        raise CourseError(f"{output} is the platform's own file. Name another for --output.")
    with suppress(SheetError):
        read_sheet(
            output, lambda cells: is_header(cells) or bool(file and file.is_same_format(cells))
        )
        return
    raise CourseError(f"{output} exists and is not an earlier export. Name another for --output.")


def _format_row(student: str, homework: str, results: dict[str, Result]) -> list[object]:
    """Return a student's row. ``score`` is blank unless final, ``auto_score`` unless graded."""
    result = results.get(student)
    template = result or next(iter(results.values()))
    status = result.status if result else "missing"
    score = round_score(template.score) if status == "graded" else ""
    is_graded = status in ("graded", "needs_marking") and template.questions
    auto_score = round_score(template.auto_score) if is_graded else ""
    maxima = round_score(template.max_score), round_score(template.auto_max)
    return [student, homework, score, maxima[0], auto_score, maxima[1], status]


def round_score(points: float) -> float:
    """Round to two decimals, as the platforms do. A whole number becomes an int."""
    points = round(points, 2)
    return int(points) if points == int(points) else points


def _select_scores(
    file: GradebookFile,
    title: str | None,
    max_score: float | None,
    homework: str,
    results: dict[str, Result],
    roster: Roster,
    summary: Export,
) -> dict[tuple[int, int], float]:
    """Return the scores to write, scaled to the column's maximum, by (row, column)."""
    column = file.find_score_column(homework, title)
    summary.column = column.heading
    rows = _match_rows(file, homework, results, roster)
    homework_maximum = max(result.max_score for result in results.values())
    maximum = max_score or file.get_maximum(column, homework_maximum)
    factor = maximum / homework_maximum if maximum and homework_maximum else 1
    if not maximum:
        summary.notes.append(
            f"The file gives no maximum, so the scores are out of {homework_maximum:g}. "
            "To scale them, pass --max-score N."
        )
    if factor != 1:
        summary.notes.append(
            f"The column is out of {maximum:g} and {homework} out of {homework_maximum:g}, "
            "so the scores are scaled."
        )

    changes = {}
    final, summary.final = summary.final, []
    for student in final:
        if student not in rows:
            summary.not_in_sheet.append(student)
            continue
        old_text = file.rows[rows[student]][column.index]
        if old_text.upper() in EXEMPT_CELLS:
            summary.excused.append(student)
            continue
        summary.final.append(student)
        score = round_score(results[student].score * factor)
        score = min(score, maximum or score)  # rounding up must not pass the maximum
        if parse_number(old_text, file.decimal_mark) != score:
            changes[rows[student], column.index] = score
            if old_text not in ("", "-"):
                summary.replaced.append(student)
    summary.notes += file.list_upload_notes()
    return changes


def _write_scores(file: GradebookFile, scores: dict[tuple[int, int], float], output: Path) -> bytes:
    """Return the file with ``scores``. A workbook becomes CSV unless ``output`` is .xlsx."""
    sheet = file.sheet
    if sheet.worksheet and output.suffix.lower() == ".xlsx":
        cells = {
            (sheet.line_numbers[row] - 1, column): score for (row, column), score in scores.items()
        }
        return edit_workbook(sheet.path.read_bytes(), sheet.worksheet, cells)
    decimal_mark = file.decimal_mark or ("," if sheet.separator == ";" else ".")
    return sheet.apply_edits(
        {key: str(score).replace(".", decimal_mark) for key, score in scores.items()}
    )


def _match_rows(
    file: GradebookFile, homework: str, results: dict[str, Result], roster: Roster
) -> dict[str, int]:
    people = file.read_people(homework)
    file.remove_invalid_keys(roster, homework)
    matches = roster.match_people(list(people.values()))
    rows = {
        match.student.id: row for row, match in zip(people, matches, strict=True) if match.student
    }
    if not any(results[student].status != "missing" for student in rows.keys() & results.keys()):
        raise CourseError(
            f"Nobody who submitted {homework} is in {file.sheet.path}. {file.no_match_advice}"
        )
    return rows
