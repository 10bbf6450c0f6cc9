"""Gradescope: a directory for each submission, and a YAML file of their authors."""

lazy import yaml

from missingkit.course.errors import CourseError
from missingkit.course.io.timestamps import parse_time
from missingkit.course.platforms.base import OUTER_DIRECTORIES, CollectionContext, Platform
from missingkit.course.platforms.uploads import Sender, Upload
from missingkit.course.roster.person import Person

METADATA_FILE = "submission_metadata.yml"


class Gradescope(Platform):
    name = "Gradescope"
    file_pattern = OUTER_DIRECTORIES + r"(?P<key>submission_\d+)/(?P<file>.+)"

    def add_metadata(self, uploads: list[Upload], context: CollectionContext) -> None:
        download = context.download
        entries = [entry for entry in download.entries if entry.name.endswith(METADATA_FILE)]
        if not entries:
            raise CourseError(f"{download.path} lacks Gradescope's {METADATA_FILE}.")
        entry = min(entries, key=lambda each: each.name.count("/"))  # not a student's file
        download.entries.remove(entry)
        try:
            # The base loader returns only strings, so a student number keeps its leading zeros.
            metadata = yaml.load(entry.read(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
            for upload in uploads:
                details = metadata.get(upload.label, {})
                upload.time = parse_time(details.get(":created_at", ""), context.zone)
                upload.senders = list(map(_create_sender, details.get(":submitters", [])))
        except (yaml.YAMLError, AttributeError, TypeError) as error:
            raise CourseError(f"{entry.name} in {download.path} is damaged: {error}") from error


def _create_sender(submitter: dict[str, str]) -> Sender:
    keys = {"email": submitter.get(":email"), "number": submitter.get(":sid")}
    person = Person(submitter.get(":name", ""), {kind: key for kind, key in keys.items() if key})
    return Sender(next(iter(person.keys.values()), person.name), person)
