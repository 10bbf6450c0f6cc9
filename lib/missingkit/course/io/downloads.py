"""List the files in a ZIP or directory. No name in it is used as a path to write."""

import io
import os
import re
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path

from missingkit.course.errors import CourseError

TIMESTAMP_FILE = "timestamp.txt"  # nbgrader's record of the submission time

MB = 1024**2
MAX_FILE_BYTES = 100 * MB
MAX_TOTAL_BYTES = 4096 * MB
MAX_FILES = 100_000
MAX_DEPTH = 20
MAX_PATH_BYTES = 1000

SYSTEM_FILES = re.compile(
    r"(?:^|/)(__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|\._[^/]*|\.(?:DS_Store|git\w*|venv|idea"
    r"|vscode|jupyter|ipynb_checkpoints|virtual_documents|\w+_cache|missingkit))(?:/|$)"
)
HIDDEN = re.compile(r"(?:^|/)\.")
ESCAPING = re.compile(r"(?:^|/)\.\.(?:/|$)|^/|^[A-Za-z]:/")
ARCHIVE_ERRORS = (zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError)
UTF8_FLAG, PASSWORD_FLAG = 0x800, 0x1


@dataclass(frozen=True)
class Entry:
    """One file. ``name`` has forward slashes, and starts at the top of the download."""

    name: str
    size: int
    read: Callable[[], bytes]
    owner: int | None = None


@dataclass
class Download:
    """The usable files under ``path``, and what to tell the user about the others."""

    path: Path
    entries: list[Entry] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # name: reason
    notes: list[str] = field(default_factory=list)
    entry_count: int = 0

    def add_entry(self, entry: Entry, is_regular: bool) -> None:
        """Add ``entry`` to `entries`, or to `skipped` with the reason."""
        self.entry_count += 1
        if self.entry_count > MAX_FILES:
            raise CourseError(
                f"{self.path} contains more than {MAX_FILES:,} files. Nothing was read."
            )
        if entry.name.count("/") > MAX_DEPTH:
            self.skipped[_shorten_path(entry.name)] = f"directories more than {MAX_DEPTH} deep"
        elif len(entry.name.encode(errors="replace")) > MAX_PATH_BYTES:
            self.skipped[_shorten_path(entry.name)] = f"its path exceeds {MAX_PATH_BYTES:,} bytes"
        elif ESCAPING.search(entry.name):
            self.skipped[entry.name] = "its name leads outside the download"
        elif system_file := SYSTEM_FILES.search(entry.name):
            self.skipped[system_file[1]] = "hidden or system files"
        elif HIDDEN.search(entry.name):
            self.skipped[entry.name] = "a hidden file or directory"
        elif not is_regular:
            self.skipped[entry.name] = "a link or device, not a file"
        elif entry.size > MAX_FILE_BYTES:
            self.skipped[entry.name] = (
                f"{entry.size // MB:,} MB unpacked, over the limit of {MAX_FILE_BYTES // MB} MB"
            )
        else:
            self.entries.append(entry)

    def list_notebooks(self) -> list[str]:
        return [entry.name for entry in self.entries if is_notebook(entry.name)]

    def pop_entries(self, pattern: str) -> list[tuple[re.Match[str], Entry]]:
        """Remove and return the entries whose names match ``pattern``, with each match."""
        pairs = [(re.fullmatch(pattern, entry.name), entry) for entry in self.entries]
        self.entries = [entry for match, entry in pairs if not match]
        return [(match, entry) for match, entry in pairs if match]

    def describe_skipped(self) -> list[str]:
        return [f"{name}: {reason}" for name, reason in self.skipped.items()]

    def check_size(self, entries: list[Entry]) -> None:
        """Raise CourseError if the total size of ``entries`` exceeds `MAX_TOTAL_BYTES`."""
        total = sum(entry.size for entry in entries)
        if total > MAX_TOTAL_BYTES:
            raise CourseError(
                f"{self.path} unpacks to {total // MB:,} MB, over the limit of "
                f"{MAX_TOTAL_BYTES // MB:,} MB. Its largest file is "
                f"{max(entries, key=lambda entry: entry.size).name!r}. Nothing was collected."
            )


def is_notebook(name: str) -> bool:
    return name.lower().endswith(".ipynb")


@contextmanager
def open_download(path: Path) -> Iterator[Download]:
    download = Download(path)
    if path.is_dir():
        _list_directory(download, path)
        yield download
        return
    if not path.exists():
        raise CourseError(f"There is no file or directory {path}.")
    try:
        archive = zipfile.ZipFile(path)
    except ARCHIVE_ERRORS as error:
        raise CourseError(
            f"{path} is not a ZIP file, or was not downloaded whole. "
            "Give the platform's ZIP, or a directory of STUDENT/any-name.ipynb."
        ) from error
    with archive:
        _list_archive(download, lambda: archive)
        yield download


def list_nested_archive(entry: Entry) -> Download:
    """List a ZIP that a student uploaded, under the same limits. Raise CourseError if invalid."""
    download = Download(Path(entry.name))
    try:
        _list_archive(download, partial(_open_nested_archive, entry))
    except ARCHIVE_ERRORS as error:
        raise CourseError(f"it is not a readable ZIP file ({error})") from error
    return download


@lru_cache(maxsize=1)  # one student's archive in memory at a time
def _open_nested_archive(entry: Entry) -> zipfile.ZipFile:
    archive = zipfile.ZipFile(io.BytesIO(entry.read()))
    archive.filename = entry.name
    return archive


def _list_archive(download: Download, get_archive: Callable[[], zipfile.ZipFile]) -> None:
    for member in get_archive().infolist():
        name = _decode_member_name(member)
        if not name.endswith("/"):
            entry = Entry(name, member.file_size, partial(_read_member, get_archive, member))
            download.add_entry(entry, is_regular=not stat.S_ISLNK(member.external_attr >> 16))


def _shorten_path(name: str) -> str:
    return "/".join(name[:300].split("/")[:MAX_DEPTH]) + "..."


def _list_directory(download: Download, directory: Path) -> None:
    for path in sorted(directory.iterdir()):
        name = unicodedata.normalize("NFC", path.relative_to(download.path).as_posix())
        status = path.lstat()
        if not os.access(path, os.R_OK):
            download.skipped[name] = "it cannot be read"
        elif not stat.S_ISDIR(status.st_mode) or SYSTEM_FILES.search(name) or HIDDEN.search(name):
            entry = Entry(name, status.st_size, path.read_bytes, status.st_uid)
            download.add_entry(entry, is_regular=stat.S_ISREG(status.st_mode))
        elif name.count("/") >= MAX_DEPTH:
            download.skipped[name] = f"directories more than {MAX_DEPTH} deep"
        else:
            _list_directory(download, path)


def _decode_member_name(member: zipfile.ZipInfo) -> str:
    name = member.filename
    if not member.flag_bits & UTF8_FLAG:
        with suppress(UnicodeError):  # macOS writes UTF-8 without setting the flag
            name = name.encode("cp437").decode("utf-8")
    name = unicodedata.normalize("NFC", name).replace("\\", "/")
    return name.removeprefix("./").replace("/./", "/")


def _read_member(get_archive: Callable[[], zipfile.ZipFile], member: zipfile.ZipInfo) -> bytes:
    archive = get_archive()
    source = f"{member.filename!r} in {archive.filename}"
    if member.flag_bits & PASSWORD_FLAG:
        raise CourseError(f"{source} needs a password. Extract the ZIP, and collect the directory.")
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        # zipfile bounds the decompressed size only for these two methods.
        raise CourseError(
            f"{source} uses an unsupported compression method. Collect the extracted ZIP."
        )
    try:
        with archive.open(member) as file:
            return file.read(member.file_size + 1)  # never more than the size that was checked
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise CourseError(f"{source} is damaged ({error}). Download the ZIP again.") from error
