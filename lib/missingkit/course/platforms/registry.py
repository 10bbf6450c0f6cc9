"""The list of platforms, and lookups by name, by download and by gradebook file."""

from pathlib import Path

from missingkit.course.errors import CourseError
from missingkit.course.io.downloads import Download
from missingkit.course.io.file_errors import translate_sheet_errors
from missingkit.course.platforms.base import Platform
from missingkit.course.platforms.blackboard import Blackboard
from missingkit.course.platforms.brightspace import Brightspace
from missingkit.course.platforms.canvas import Canvas
from missingkit.course.platforms.directory import Directory
from missingkit.course.platforms.exchange import Exchange
from missingkit.course.platforms.gradescope import Gradescope
from missingkit.course.platforms.headings import is_same_heading
from missingkit.course.platforms.moodle import Moodle
from missingkit.course.platforms.sheets import ClassList, GradebookFile
from missingkit.data.spreadsheets import NoHeaderError, read_sheet

DIRECTORY = Directory()
# In order of detection. Canvas has the least specific file names, but the most specific header.
PLATFORMS = (Exchange(), Moodle(), Blackboard(), Brightspace(), Gradescope(), Canvas(), DIRECTORY)
SHEET_TYPES = [each.sheet_type for each in reversed(PLATFORMS) if each.sheet_type] + [ClassList]


def get_platform(name: str) -> Platform:
    """Return the platform with the stored ``name``. Any other name gives `DIRECTORY`."""
    return next((platform for platform in PLATFORMS if platform.name == name), DIRECTORY)


def detect_platform(download: Download) -> Platform:
    """Return the platform whose file names most notebooks in ``download`` have."""
    return next((each for each in PLATFORMS if each.is_source_of(download)), DIRECTORY)


def read_gradebook_file(
    path: str | Path, key_column: str | None = None, encoding: str | None = None
) -> GradebookFile:
    """Read any platform's gradebook file, or a class list.

    ``key_column`` is the heading of a column that identifies students. ``encoding`` overrides the
    detection of a CSV file's encoding.
    """

    def is_header(cells: list[str]) -> bool:
        if key_column:
            return any(is_same_heading(cell, key_column) for cell in cells)
        return any(sheet_type.is_header(cells) for sheet_type in SHEET_TYPES)

    with translate_sheet_errors():
        try:
            sheet = read_sheet(Path(path), is_header, encoding)
        except NoHeaderError as error:
            if key_column:
                raise CourseError(f"--key-column: {path} has no column {key_column!r}.") from error
            raise CourseError(
                f"{path} is not a gradebook file from Canvas, Moodle, Blackboard or Brightspace, "
                "and has no column headed Username, Email or Student ID. Name the column that "
                "identifies students with --key-column HEADING, or switch the platform to English "
                "and download the file again."
            ) from error
        sheet_type = next((each for each in SHEET_TYPES if each.is_header(sheet.header)), ClassList)
        return sheet_type(sheet, key_column)
