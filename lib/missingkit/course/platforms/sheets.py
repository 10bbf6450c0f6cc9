"""Gradebook files: the student in each row, and the column that takes a homework's scores."""

import re
from dataclasses import dataclass
from functools import cached_property

from missingkit.course.errors import CourseError
from missingkit.course.platforms import headings
from missingkit.course.platforms.headings import HEADINGS, has_headings
from missingkit.course.platforms.numbers import NUMBER, infer_decimal_mark, parse_number
from missingkit.course.roster.person import GENERAL_KINDS, Person, normalize_key, normalize_name
from missingkit.course.roster.store import Roster
from missingkit.data.spreadsheets import Sheet

ROUNDED_KEY = re.compile(r"\d(?:[.,]\d+)?E\+\d+")  # a long student number, as Excel saves it
SUMMARY_ROWS = ("total", "totals", "average", "mean")
OTHER_WORK = re.compile(r"quiz|exam\b|\btest\b|midterm|final|attendance|participation|total", re.I)


@dataclass(frozen=True)
class ScoreColumn:
    index: int
    heading: str
    title: str
    maximum_text: str  # the maximum score as the file states it, or ""


class GradebookFile:
    """A sheet with a role assigned to each known column. Each platform has a subclass.

    Attributes
    ----------
    signatures : tuple of tuple of str
        Alternative sets of patterns, each of which must match a normalized heading.
    score_heading : str
        Matches the raw heading of a score column, with the groups ``title`` and ``points``.
    extra_headings : dict
        The heading pattern of each role that `HEADINGS` lacks.
    key_roles : tuple of str
        The roles whose cells identify a student.
    """

    platform_name: str
    signatures: tuple[tuple[str, ...], ...]
    score_heading: str
    extra_headings: dict[str, str] = {}
    key_roles: tuple[str, ...] = GENERAL_KINDS
    upload_advice = ""
    no_match_advice = "Is it this course's file? Anonymous work has no row in it."

    def __init__(self, sheet: Sheet, key_column: str | None = None) -> None:
        self.sheet, self.rows = sheet, sheet.rows
        self.columns: dict[str, int] = {}
        patterns = HEADINGS | self.extra_headings
        for index, heading in enumerate(sheet.header):
            roles = [role for role in patterns if has_headings([heading], [patterns[role]])]
            if key_column and headings.is_same_heading(heading, key_column):
                roles = [role for role in roles if role in self.key_roles] or ["key"]
                self.columns[roles[0]] = index
            for role in roles:
                self.columns.setdefault(role, index)

    @classmethod
    def is_header(cls, cells: list[str]) -> bool:
        return any(has_headings(cells, signature) for signature in cls.signatures)

    @property
    def notes(self) -> list[str]:
        """What the user should check about how the file was decoded."""
        cells = dict.fromkeys(cell for row in self.rows for cell in row if not cell.isascii())
        if self.sheet.is_unicode or not cells:
            return []
        examples = ", ".join(repr(cell[:40]) for cell in list(cells)[:5])
        return [
            f"{self.sheet.path} is not UTF-8, and was read as {self.sheet.encoding}: {examples}. "
            "If that is garbled, repeat with --encoding NAME, or save it as CSV UTF-8."
        ]

    @cached_property
    def score_columns(self) -> list[ScoreColumn]:
        columns = []
        for index, heading in enumerate(self.sheet.header):
            match = re.fullmatch(self.score_heading, heading, re.IGNORECASE)
            if match and index not in self.columns.values():
                maxima = (cell for cell in self.list_maximum_cells(index) if re.match(r"\d", cell))
                points = match.groupdict().get("points") or next(maxima, "")
                columns.append(ScoreColumn(index, heading, match["title"], points))
        return columns

    @cached_property
    def decimal_mark(self) -> str | None:
        """The decimal mark, if the scores and maxima in the file determine it."""
        cells = [row[column.index] for row in self.rows for column in self.score_columns]
        return infer_decimal_mark(cells + [column.maximum_text for column in self.score_columns])

    def is_same_format(self, header: list[str]) -> bool:
        return header == self.sheet.header or self.is_header(header)

    def get_cell(self, row_index: int, role: str) -> str:
        """Return the text in the column with ``role``, or "" if there is no such column."""
        return self.rows[row_index][self.columns[role]] if role in self.columns else ""

    def get_keys(self, row_index: int, homework: str | None) -> dict[str, str]:
        return {role: self.get_cell(row_index, role) for role in self.key_roles}

    def get_name(self, row_index: int) -> str:
        name, first, last = (self.get_cell(row_index, role) for role in ("name", "first", "last"))
        if first and name and "last" not in self.columns and first not in name:
            name = f"{first} {name}"  # beside a first name, "Name" is the last name
        return " ".join((self.reorder_name(name) or f"{first} {last}").split())

    def reorder_name(self, name: str) -> str:
        """Convert "Last, First" to "First Last"."""
        return " ".join(reversed(name.split(","))) if name.count(",") == 1 else name

    def is_person(self, keys: dict[str, str]) -> bool:
        return bool(keys)

    def read_people(self, homework: str | None = None) -> dict[int, Person]:
        """Return the person in each row that has one. ``homework`` adds keys specific to it."""
        people = {}
        first_indices: dict[frozenset[tuple[str, str]], int] = {}
        for index, row in enumerate(self.rows):
            keys = {
                kind: key
                for kind, key in self.get_keys(index, homework).items()
                if normalize_name(key) and not ROUNDED_KEY.match(key)
            }
            is_summary = normalize_name(row[0]) in SUMMARY_ROWS and len(keys) < 2
            if is_summary or not self.is_person(keys):
                continue
            identity = frozenset((kind, normalize_key(kind, key)) for kind, key in keys.items())
            if (first_index := first_indices.setdefault(identity, index)) != index:
                line_numbers = self.sheet.line_numbers
                raise CourseError(
                    f"Lines {line_numbers[first_index]} and {line_numbers[index]} of "
                    f"{self.sheet.path} are the same student. Remove one."
                )
            people[index] = Person(self.get_name(index), keys)
        return people

    def list_students(self) -> list[Person]:
        """Return the people to enroll, which excludes a test account and anonymous rows."""
        people = self.read_people().values()
        return [each for each in people if each.name != "Test Student" or "number" in each.keys]

    def remove_invalid_keys(self, roster: Roster, homework: str) -> None:
        """Remove from ``roster`` the keys that this file shows to be wrong."""

    def find_score_column(self, homework: str, title: str | None) -> ScoreColumn:
        """Return the column with ``title``, or else the only one that can be ``homework``'s."""
        matches = self.match_score_columns(homework, title)
        if len(matches) == 1:
            return matches[0]
        if not self.score_columns:
            raise CourseError(
                f"{self.sheet.path} has no column for scores. Create the assignment on the "
                "platform, graded in points, and download the file again."
            )
        choices = "; ".join(column.heading for column in matches or self.score_columns)
        raise CourseError(
            f"{self.sheet.path} has {'more than one' if matches else 'no'} column for "
            f"{title or homework}. Name one of these with --column: {choices}"
        )

    def match_score_columns(self, homework: str, title: str | None) -> list[ScoreColumn]:
        columns = self.score_columns
        if title:
            return [column for column in columns if column.heading == title] or [
                each for each in columns if normalize_name(each.title) == normalize_name(title)
            ]
        if len(columns) == 1 and self.is_available(columns[0], homework):
            return columns
        return [column for column in columns if headings.is_homework_title(column.title, homework)]

    def is_available(self, column: ScoreColumn, homework: str) -> bool:
        """Return whether ``column`` has no scores, and its title does not name other work."""
        cells = (self.rows[index][column.index] for index in self.read_people())
        return (
            _find_integers(column.title)[:1] in ([], _find_integers(homework))
            and not OTHER_WORK.search(column.title)
            and not any(re.fullmatch(NUMBER, cell) for cell in cells)
        )

    def list_maximum_cells(self, column_index: int) -> list[str]:
        """Return the cells that may state the maximum of a score column."""
        return []

    def get_maximum(self, column: ScoreColumn, homework_maximum: float) -> float | None:
        """Return the column's maximum score, or None if the file states none.

        Raise CourseError if the file states one that cannot be read with certainty.
        """
        text = column.maximum_text
        if text:
            number = re.fullmatch(rf"({NUMBER})(?:\s*[^\W\d]\D*)?", text)
            maximum = number and parse_number(number[1], self.decimal_mark)
            if maximum is not None:
                return maximum
            problem = f"has the ambiguous maximum {text!r}"
        elif text := self.find_adjacent_constant(column, homework_maximum):
            problem = f"is followed by {text} in every row, which may be its maximum"
        else:
            return None
        raise CourseError(
            f'Column "{column.heading}" of {self.sheet.path} {problem}. '
            "State the column's maximum with --max-score N."
        )

    def find_adjacent_constant(self, column: ScoreColumn, homework_maximum: float) -> str:
        """Return the number that fills the next column, if as a maximum it would scale scores."""
        rows = (self.rows[index] for index in self.read_people("any"))
        cells = {"".join(row[column.index + 1 :][:1]) for row in rows}
        text = cells.pop() if len(cells) == 1 else ""
        is_number = re.fullmatch(NUMBER, text)
        return text if is_number and parse_number(text) not in (0, homework_maximum) else ""

    def list_upload_notes(self) -> list[str]:
        """Return what to check before a filled-in copy of this file is uploaded."""
        notes = [self.upload_advice] if self.upload_advice else []
        if self.sheet.header_record.start > 0:
            notes.append("The rows above the header are kept. Delete them if the upload fails.")
        if lines := self.sheet.find_formula_lines():
            notes.append(
                f"Line {lines[0]} came with text that a spreadsheet would run as a formula. "
                "Upload the file without opening it in one."
            )
        return notes


class ClassList(GradebookFile):
    """Any table with a column that identifies students."""

    platform_name = "class list"
    signatures = (("|".join(HEADINGS[role] for role in GENERAL_KINDS),),)
    score_heading = (
        r"(?:Assignment: )?(?P<title>.+?)(?: \(Real\)|\s*[(\[]?"
        r"(?:(?<=[ (\[])/|out of|max\w*\.?:?|(?<=[(\[])(?=[\d.,]+ ?(?:pts|points|marks)))"
        r"\s*(?P<points>\d[\d.,]*)(?: ?(?:pts|points|marks))?[)\]]?)?"
    )

    def is_same_format(self, header: list[str]) -> bool:
        return header == self.sheet.header

    def is_available(self, column: ScoreColumn, homework: str) -> bool:
        return False  # any heading matches `score_heading`


def _find_integers(text: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", text)]
