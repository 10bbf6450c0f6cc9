"""Convert errors from reading and writing files to `CourseError`."""

from collections.abc import Iterator
from contextlib import contextmanager

from missingkit.course.errors import CourseError
from missingkit.data.spreadsheets import SheetError


@contextmanager
def translate_sheet_errors() -> Iterator[None]:
    """Re-raise `SheetError` and `OSError` as `CourseError`."""
    try:
        yield
    except SheetError as error:
        raise CourseError(str(error)) from error
    except OSError as error:
        path = error.filename2 or error.filename or "a file"
        raise CourseError(f"Cannot use {path}: {error.strerror or error}.") from error
