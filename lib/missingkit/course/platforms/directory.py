"""A directory or ZIP of STUDENT/any-name.ipynb, or of nbgrader's STUDENT/HOMEWORK/."""

import re

from missingkit.course.io.downloads import TIMESTAMP_FILE
from missingkit.course.io.timestamps import parse_timestamp
from missingkit.course.platforms.base import CollectionContext, Platform
from missingkit.course.platforms.headings import is_homework_title
from missingkit.course.platforms.uploads import Upload
from missingkit.course.roster.person import normalize_name

# Normalized names of a directory that contains a class's work, such as "HW 3 submissions".
CLASS_DIRECTORY = re.compile(
    r"(?:(?:all|late|class|student|submission|submitted|download|work|homework|hw|assignment"
    r"|problemset)s?\d*)+"
)


class Directory(Platform):
    name = "a folder"
    file_pattern = r"(?P<key>[^/]+)/(?P<file>.+)"
    has_timestamp_files = True

    def find_prefix(self, context: CollectionContext) -> str:
        """Return the directories around STUDENT/, as in a ZIP of the whole class's directory."""
        paths = [path.split("/") for path in context.download.list_notebooks()]
        prefix = ""
        while _has_outer_directory(paths, context):
            prefix += f"{paths[0][0]}/"
            paths = [path[1:] for path in paths]
        return prefix

    def is_other_homework(self, groups: dict[str, str], context: CollectionContext) -> bool:
        directory = groups["file"].partition("/")[0]
        return directory != context.homework and directory in context.homeworks

    def add_metadata(self, uploads: list[Upload], context: CollectionContext) -> None:
        for upload in uploads:
            if entry := upload.files.get(TIMESTAMP_FILE):
                text = entry.read().decode("utf-8-sig", errors="replace")
                upload.time = parse_timestamp(text, context.zone)
                if upload.time is None:
                    reason = f"{text.strip()[:60]!r} is not an unambiguous time"
                    upload.skipped[TIMESTAMP_FILE] = context.download.skipped[entry.name] = reason


def _has_outer_directory(paths: list[list[str]], context: CollectionContext) -> bool:
    """Return whether the notebooks' ``paths`` share a first directory that is not a student's."""
    if len({path[0] for path in paths}) != 1 or min(map(len, paths)) < 3:
        return False
    outer, inner = paths[0][0], {path[1] for path in paths}
    has_homework = any(is_homework_title(name, hw) for name in inner for hw in context.homeworks)
    if has_homework or context.roster.has_student(outer):
        return False
    if (
        len(inner) > 1
        or outer == context.homework
        or CLASS_DIRECTORY.fullmatch(normalize_name(outer))
    ):
        return True
    if any(map(context.roster.has_student, {name for path in paths for name in path[1:-1]})):
        return True
    context.download.notes.append(
        f"{outer}/{paths[0][1]}/ was read as the work of one student, {outer}. If {outer} is not "
        f"a student, run `missingkit roster`, and collect again with --assign {outer}=STUDENT."
    )
    return False
