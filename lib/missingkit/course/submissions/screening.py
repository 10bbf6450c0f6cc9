"""Apply the size limits to uploads, and reject a download of another homework."""

from pathlib import PurePosixPath

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.io import downloads
from missingkit.course.io.downloads import MAX_FILE_BYTES, MB, Download, Entry, is_notebook
from missingkit.course.messages import format_bullets
from missingkit.course.platforms.uploads import Upload
from missingkit.course.submissions.attempts import PathSet, sanitize_path
from missingkit.course.submissions.notebook_selection import NotebookSelector

SAMPLE_SIZE = 5
MAX_FILES_PER_STUDENT = 200
CODE_SUFFIXES = (".py", ".stan")


def screen_uploads(
    uploads: list[Upload], download: Download, course: Course, homework: str
) -> None:
    """Apply the per-student limits to ``uploads``, and refuse a download of other work."""
    for upload in uploads:
        if not upload.has_notebook:
            _expand_archives(upload, download)
        _apply_limits(upload, download)
        if not upload.has_notebook:
            time_text = f", at {upload.time:%Y-%m-%d %H:%M}" if upload.time else ""
            for name, entry in upload.files.items():
                upload.skipped[name] = "it came with no notebook"
                download.skipped[entry.name] = f"{upload}{time_text} submitted no notebook"
    if not (usable := [upload for upload in uploads if upload.has_notebook]):
        problem = (
            f"{download.path} holds no student's notebook for {homework}. Give a download from "
            "Canvas, Moodle, Blackboard, Brightspace or Gradescope, nbgrader's exchange, or a "
            "directory of STUDENT/any-name.ipynb."
        )
        skipped_lines = format_bullets("Skipped", download.describe_skipped())
        raise CourseError("\n".join([problem, *skipped_lines[:9]]))
    download.check_size([entry for upload in usable for entry in upload.files.values()])
    _check_homework(usable, course, homework, download)


def _expand_archives(upload: Upload, download: Download) -> None:
    """Replace each ZIP that contains a notebook by its files. A ZIP inside it stays packed."""
    for name, entry in list(upload.files.items()):
        if not name.lower().endswith(".zip"):
            continue
        try:
            archive = downloads.list_nested_archive(entry)
            if not any(is_notebook(member.name) for member in archive.entries):
                continue
            archive.check_size(archive.entries)
            for member in archive.entries:
                member.read()  # a damaged member must not stop the rest of the class
        except CourseError as error:
            upload.skipped[name] = download.skipped[entry.name] = str(error).rstrip(".")
        else:
            upload.files |= {member.name: member for member in archive.entries}
            for path, reason in archive.skipped.items():
                if not downloads.SYSTEM_FILES.search(path):
                    upload.skipped[path] = download.skipped[f"{entry.name}/{path}"] = reason
        del upload.files[name]


def _apply_limits(upload: Upload, download: Download) -> None:
    """Keep the files that fit the limits, under names that any file system can store."""

    def get_priority(item: tuple[str, Entry]) -> tuple[int, ...]:
        name, entry = item
        return not is_notebook(name), name.count("/"), not name.endswith(CODE_SUFFIXES), entry.size

    stored_names: dict[str, str] = {}
    paths, remaining_bytes = PathSet(), MAX_FILE_BYTES
    for name, entry in sorted(upload.files.items(), key=get_priority):
        if name == downloads.TIMESTAMP_FILE:
            continue
        path = sanitize_path(name)
        conflict = paths.find_conflict(path)
        if len(stored_names) == MAX_FILES_PER_STUDENT:
            reason = f"over the limit of {MAX_FILES_PER_STUDENT} files for each student"
        elif entry.size > remaining_bytes:
            reason = f"over the limit of {MAX_FILE_BYTES // MB} MB for each student"
        elif conflict and not is_notebook(name):
            reason = f"its name clashes with {conflict}"
        else:
            if conflict:
                path = f"{len(stored_names)}-{PurePosixPath(path).name}"
            paths.add(stored_names.setdefault(name, path))
            remaining_bytes -= entry.size
            continue
        upload.skipped[name] = download.skipped[entry.name] = reason
    upload.files = {
        stored_names[name]: entry for name, entry in upload.files.items() if name in stored_names
    }


def _check_homework(
    uploads: list[Upload], course: Course, homework: str, download: Download
) -> None:
    """Raise CourseError if every sampled notebook is closest to another homework."""
    if len(uploads) < 3:
        return
    selectors = {name: NotebookSelector(course, name) for name in course.list_homeworks()}
    best_matches = set()
    for upload in uploads[:: max(1, len(uploads) // SAMPLE_SIZE)]:
        for name in filter(is_notebook, upload.files):
            content = upload.files[name].read()
            counts = {hw: each.count_shared_cells(content) for hw, each in selectors.items()}
            best_matches.add(max(counts, key=lambda hw: (counts[hw], hw == homework)))
            if homework in best_matches:
                return
    raise CourseError(
        f"The notebooks in {download.path} are {' and '.join(sorted(best_matches))}, "
        f"not {homework}. Nothing was collected."
    )
