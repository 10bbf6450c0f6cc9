"""Blackboard: a flat ZIP with a text receipt for each attempt, and the Work Offline file."""

import re
from collections import Counter
from itertools import dropwhile, takewhile

from missingkit.course.errors import CourseError
from missingkit.course.platforms.base import OUTER_DIRECTORIES, CollectionContext, Platform
from missingkit.course.platforms.headings import HEADINGS, has_headings
from missingkit.course.platforms.sheets import GradebookFile, ScoreColumn
from missingkit.course.platforms.uploads import Sender, Upload, describe_typed_text
from missingkit.course.roster.person import Person

ATTEMPT = OUTER_DIRECTORIES + r"(?P<key>[^/]+?)_attempt_(?P<time>\d{4}(?:-\d\d){5})"
NON_POINT_DISPLAYS = re.compile(r"percent|letter|text|complete|up to", re.IGNORECASE)
ENGLISH_TEMPLATE = {
    "Submission Field:",
    "There is no student submission text data for this assignment.",
    "Comments:",
    "There are no student comments for this assignment.",
    "Files:",
    "No files were attached to this submission.",
}


class BlackboardGradebook(GradebookFile):
    platform_name = "Blackboard"
    signatures = (("username", ".+totalpts.*|lastaccess"),)
    score_heading = r"(?P<title>.+?) ?(?:\[[^\[\]:]*: ?(?P<points>[^\[\]]*)\])? ?\|\d+"

    @classmethod
    def is_header(cls, cells: list[str]) -> bool:
        """In a translated file, the column id in a score heading identifies Blackboard."""
        has_score_column = any(re.fullmatch(cls.score_heading, cell) for cell in cells)
        return super().is_header(cells) or (
            has_score_column and has_headings(cells, [HEADINGS["username"]])
        )

    def get_maximum(self, column: ScoreColumn, homework_maximum: float) -> float | None:
        if NON_POINT_DISPLAYS.search(column.maximum_text):
            raise CourseError(
                f'Column "{column.heading}" of {self.sheet.path} is not in points. '
                "Display it as Score in Blackboard."
            )
        return super().get_maximum(column, homework_maximum)


class Blackboard(Platform):
    name = BlackboardGradebook.platform_name
    file_pattern = ATTEMPT + r"_(?P<file>[^/]+)"
    key_kind = "username"
    sheet_type = BlackboardGradebook

    def add_metadata(self, uploads: list[Upload], context: CollectionContext) -> None:
        """Read each receipt's sender and typed text. An attempt may consist of text alone."""
        receipts = [
            (match, entry.read().decode("utf-8-sig", errors="replace").splitlines())
            for match, entry in context.download.pop_entries(ATTEMPT + r"\.txt")
        ]
        line_counts = Counter(line for _, lines in receipts for line in set(lines))
        common_lines = {line for line, n in line_counts.items() if n > max(1, len(receipts) / 2)}
        attempts = {(upload.label, upload.time): upload for upload in uploads}
        senders = {}
        for match, lines in receipts:
            sender = re.search(r": (.*) \(([^()]+)\)\s*$", "".join(lines[:1])[:1000])
            if sender and match["key"].endswith(f"_{sender[2]}"):
                senders[match["key"]] = (sender[1], sender[2])
            if text := _extract_typed_text(lines, common_lines):
                upload = self.create_upload(match.groupdict(), context)
                if (upload.label, upload.time) in attempts:
                    upload = attempts[upload.label, upload.time]
                else:
                    uploads.append(upload)
                upload.flags.append(describe_typed_text(text, match.string))
        _set_senders(uploads, senders)


def _extract_typed_text(lines: list[str], common_lines: set[str]) -> str:
    """Return a receipt without its header, file list and template lines.

    The template of a translated receipt is taken to be the lines that most receipts contain.
    """
    template = ENGLISH_TEMPLATE if "Submission Field:" in lines else common_lines
    body = list(dropwhile(str.strip, lines))
    while body and body[-1][:1] in ("", "\t"):
        body.pop()
    return "\n".join(line for line in body if line.strip() and line.rstrip() not in template)


def _set_senders(uploads: list[Upload], senders: dict[str, tuple[str, str]]) -> None:
    """Split each TITLE_USERNAME label. Both parts may contain underscores."""
    titles = [label.removesuffix(username) for label, (_, username) in senders.items()]
    words = [text.split("_")[:-1] for text in titles or [upload.label for upload in uploads]]
    shared = takewhile(lambda column: len(set(column)) == 1, zip(*words, strict=False))
    title = "_".join(column[0] for column in shared)
    for upload in uploads:
        fallback = ("", upload.label.removeprefix(f"{title}_"))
        upload.name, upload.label = senders.get(upload.label, fallback)
        upload.senders = [Sender(upload.label, Person(upload.name, {"username": upload.label}))]
