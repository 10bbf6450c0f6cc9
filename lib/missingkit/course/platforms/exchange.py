"""nbgrader's exchange: an inbound directory of STUDENT+HOMEWORK+TIME."""

from collections import defaultdict
from pathlib import Path

from missingkit.course.errors import CourseError
from missingkit.course.platforms.base import CollectionContext, Platform
from missingkit.course.platforms.uploads import Upload


class Exchange(Platform):
    name = "nbgrader's exchange"
    file_pattern = (
        r"(?P<key>[^/]+?)\+(?P<homework>[^+/]+)\+(?P<time>\d{4}-[^+/]+)(?:\+[^/]+)?/(?P<file>.+)"
    )
    has_timestamp_files = True

    def add_metadata(self, uploads: list[Upload], context: CollectionContext) -> None:
        """Note students who share a file owner: a user can forge a name, but not the owner."""
        labels_by_owner = defaultdict(set)
        for upload in uploads:
            for entry in upload.files.values():
                labels_by_owner[entry.owner].add(upload.label)
        context.download.notes += [
            f"The work of {' and '.join(sorted(labels))} came from one account. Ask them why."
            for labels in labels_by_owner.values()
            if len(labels) > 1 and len(labels_by_owner) > 1
        ]


def find_inbound_directory(path: Path) -> Path | None:
    """Return the directory of submissions if ``path`` is an exchange, or one course in it."""
    candidates = sorted([*path.glob("inbound/"), *path.glob("*/inbound/")])
    directories = [each for each in candidates if (each.parent / "outbound").is_dir()]
    if len(directories) > 1:
        choices = " or ".join(str(directory.parent) for directory in directories)
        raise CourseError(f"This exchange serves several courses. Name one: {choices}.")
    return directories[0] if directories else None
