"""Moodle: a ZIP of NAME_PARTICIPANT_assignsubmission_file, and the grading worksheet."""

import html
import re
from collections import defaultdict
from dataclasses import replace

from missingkit.course.errors import CourseError
from missingkit.course.io.timestamps import parse_time
from missingkit.course.platforms.base import OUTER_DIRECTORIES, CollectionContext, Platform
from missingkit.course.platforms.sheets import GradebookFile, ScoreColumn
from missingkit.course.platforms.uploads import Sender, Upload
from missingkit.course.roster.person import normalize_name
from missingkit.course.roster.store import Roster

# Normalized headings in English, German, French, Spanish and Italian.
GRADE = "grade|bewertung|note|calificacion|valutazione|voto"
MODIFIED = "(lastmodified|zuletztgeandert|dernieremodification|ultimamodifica(cion)?)"
IDENTIFIER = "identifier|id|kennung|identifiant|identificador|identificativo"
MAXIMUM = f"max.*({GRADE})|({GRADE}|punteggio)(max|massim).*|best(be)?wertung"

DRAFT_STATUS = re.compile(r"draft|entwurf|brouillon|borrador|bozza", re.IGNORECASE)
REMOVED_FROM_FILE_NAMES = re.compile(r"""[&<>"`|':\\/]""")


class MoodleWorksheet(GradebookFile):
    """One assignment's worksheet, with participant numbers, groups, times and statuses."""

    platform_name = "Moodle"
    signatures = (("identifier", "grade"), (IDENTIFIER, GRADE, f"{MODIFIED}.+|{MAXIMUM}"))
    score_heading = rf"(?P<title>{GRADE}|calificaci\w+)"
    extra_headings = {
        "participant": IDENTIFIER,
        "status": "status?|statut|etat|estado|estatus|stato",
        "group": "group|gruppe|groupe|grupo|gruppo",
        "points": MAXIMUM,
        "scale": "scale|skala|bareme|escala|scala",
        "time": f"{MODIFIED}(?!(?:{GRADE}|evaluation)$).+",
    }
    key_roles = (*GradebookFile.key_roles, "participant")
    upload_advice = (
        "Upload this file with Upload grading worksheet BEFORE the feedback ZIP. Moodle skips a "
        "score whose record changed after the worksheet was downloaded, and uploading feedback "
        "changes it. If that has happened, download the worksheet again and repeat `export`. "
        "Offline grading worksheet and Feedback files must be on in the assignment's Feedback "
        "types."
    )
    no_match_advice = (
        "Moodle renumbers students for each assignment: use this assignment's worksheet. "
        "For groups, give it to `collect` too."
    )

    def get_participant(self, row_index: int) -> str:
        """Return the student's number, which is valid for this assignment only."""
        return "".join(re.findall(r"\d+", self.get_cell(row_index, "participant"))[-1:])

    def get_keys(self, row_index: int, homework: str | None) -> dict[str, str]:
        keys = super().get_keys(row_index, homework)
        del keys["participant"]
        if homework:
            keys[Moodle.key_kind.format(homework=homework)] = self.get_participant(row_index)
        return keys

    def reorder_name(self, name: str) -> str:
        return name  # it is written as in the ZIP

    def read_groups(self) -> dict[str, list[int]]:
        """Return the row indices of each group, by name."""
        groups = defaultdict(list)
        for index in range(len(self.rows)):
            if name := html.unescape(self.get_cell(index, "group")):
                groups[name].append(index)
        return groups

    def remove_invalid_keys(self, roster: Roster, homework: str) -> None:
        """Remove the group ids that a collection without the worksheet stored as participants'."""
        group_names = set(map(normalize_name, self.read_groups()))
        for student in roster.students.values():
            if not student.enrolled and normalize_name(student.name) in group_names:
                student.keys.pop(Moodle.key_kind.format(homework=homework), None)

    def match_score_columns(self, homework: str, title: str | None) -> list[ScoreColumn]:
        if any(self.get_cell(index, "scale") for index in range(len(self.rows))):
            raise CourseError(
                f"{self.sheet.path} is graded on a scale. Set it to points in Moodle."
            )
        return self.score_columns

    def list_maximum_cells(self, column_index: int) -> list[str]:
        return [self.get_cell(index, "points") for index in range(len(self.rows))]

    def get_maximum(self, column: ScoreColumn, homework_maximum: float) -> float | None:
        """In any language, the maximum is in the column after the score."""
        text = column.maximum_text or self.find_adjacent_constant(column, homework_maximum)
        return super().get_maximum(replace(column, maximum_text=text), homework_maximum)

    def list_upload_notes(self) -> list[str]:
        notes, separator = super().list_upload_notes(), self.sheet.separator
        if separator != ",":
            notes.append(f"The file is separated by {separator!r}. Moodle expects commas.")
        return notes


class Moodle(Platform):
    name = MoodleWorksheet.platform_name
    file_pattern = OUTER_DIRECTORIES + (
        r"(?P<name>[^_/]+)_(?P<key>\d*)_?assignsubmission_(?:file|onlinetext)(?:_?/|_)(?P<file>.+)"
    )
    key_kind = "moodle {homework}"
    sheet_type = MoodleWorksheet
    feedback_path = "{name}_{key}_assignsubmission_file/feedback.html"
    feedback_advice = (
        "Upload the scores FIRST: Moodle skips a score whose record is newer than the worksheet. "
        "Then upload this with Upload multiple feedback files in a zip, which needs Feedback "
        "files on in the assignment's Feedback types."
    )
    unknown_time_advice = (
        " Moodle's grading worksheet has it: run `collect` again with --sheet FILE."
    )
    has_times_in_sheet = True

    def add_metadata(self, uploads: list[Upload], context: CollectionContext) -> None:
        # Under anonymous grading, every name is "Participant" in the site's language.
        names = {upload.name for upload in uploads}
        is_anonymous = len(names) == 1 and len(uploads) > 1 and " " not in uploads[0].name
        for upload in uploads:
            if is_anonymous or upload.name == "Participant":
                upload.senders[0].person.name = ""
                upload.senders[0].person.anonymous = True
        if isinstance(context.gradebook_file, MoodleWorksheet):
            _apply_worksheet(uploads, context.gradebook_file, context)
        elif context.has_groups:
            raise CourseError(
                f"{context.homework} is a group assignment. Add --sheet with its grading worksheet."
            )


def _apply_worksheet(
    uploads: list[Upload], file: MoodleWorksheet, context: CollectionContext
) -> None:
    """Set each upload's senders, time and status from its rows in the worksheet."""
    people, groups = file.read_people(context.homework), file.read_groups()
    participants = {file.get_participant(row): row for row in people}
    is_matched = False
    for upload in uploads:
        (sender,) = upload.senders
        if groups:  # the number in the download is a group's id, never a participant's
            rows = [row for row in _match_group(upload.name, groups) if row in people]
            upload.senders, upload.group = [], upload.name
        else:
            row, name = participants.get(upload.label), sender.person.name
            rows = [row] if row is not None and people[row].is_compatible_name(name) else []
        if not rows:
            continue
        is_matched = True
        upload.time = parse_time(file.get_cell(rows[0], "time"), context.zone)
        upload.senders = []
        for row in rows:
            person, status = people[row], file.get_cell(row, "status")
            person.anonymous = not person.name
            is_draft, extension = bool(DRAFT_STATUS.match(status)), _find_extension(status)
            upload.senders.append(
                Sender(file.get_participant(row), person, sender.reply, is_draft, extension)
            )
    if not is_matched:
        raise CourseError(
            f"No {'group' if groups else 'participant'} in {file.sheet.path} is in this Moodle "
            "download. Moodle renumbers students for each assignment: use the worksheet of the "
            "same assignment as the ZIP."
        )


def _match_group(directory_name: str, groups: dict[str, list[int]]) -> list[int]:
    """Return the rows of the only group that Moodle would give this name in a download."""
    for normalize in (_clean_group_name, normalize_name):
        expected = normalize(directory_name.replace("amp;", ""))
        if matches := [rows for name, rows in groups.items() if normalize(name) == expected]:
            return matches[0] if len(matches) == 1 else []
    return []


def _clean_group_name(name: str) -> str:
    return " ".join(REMOVED_FROM_FILE_NAMES.sub("", name).replace("_", " ").split())


def _find_extension(status: str) -> str:
    """Return the extension's date as written, or "". No other part of a status has a year."""
    for part in re.split(r" [-–—] ", html.unescape(status)):
        if re.search(r"\b20\d\d\b", part):
            return re.sub(r"^\D*:", "", part).strip()
    return ""
