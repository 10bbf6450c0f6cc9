"""Canvas: a flat ZIP of NAME[_LATE]_USER_ATTACHMENT_FILE, and the gradebook's CSV export."""

from missingkit.course.io.downloads import Download
from missingkit.course.platforms.base import OUTER_DIRECTORIES, Platform
from missingkit.course.platforms.sheets import GradebookFile
from missingkit.course.roster.person import USER_ID_KIND


class CanvasGradebook(GradebookFile):
    """The export, in which the rows above the students have no user id."""

    platform_name = "Canvas"
    signatures = (("student|lastname", "id", "section"),)
    score_heading = r"(?P<title>.+) \(\d+\)"
    extra_headings = {USER_ID_KIND: "id"}
    key_roles = (USER_ID_KIND, *GradebookFile.key_roles)
    upload_advice = (
        "Canvas imports every cell, blanks too, so the sheet must be a fresh export: an old one "
        "undoes later changes in other columns."
    )

    def is_person(self, keys: dict[str, str]) -> bool:
        return USER_ID_KIND in keys

    def list_maximum_cells(self, column_index: int) -> list[str]:
        user_id_index = self.columns[USER_ID_KIND]
        return [row[column_index] for row in self.rows if not row[user_id_index]]


class Canvas(Platform):
    name = CanvasGradebook.platform_name
    file_pattern = OUTER_DIRECTORIES + (
        r"(?P<prefix>(?:(?P<late>LATE_)?anon_(?P<anonymous>[^_/]+)"
        r"|(?P<name>(?:[a-z0-9_]|[^\x00-\x7f])*?)(?P<late_suffix>_LATE|_late)?"
        r"_(?P<key>[1-9][0-9]*))"
        r"(?:_(?P<serial>[1-9][0-9]*)|(?=_(?:text|link)\.html$)))_(?P<file>[^/]+)"
    )
    key_kind = USER_ID_KIND
    sheet_type = CanvasGradebook
    feedback_path = "{prefix}_feedback.ipynb"  # Canvas renames it after the student's notebook
    feedback_advice = "Upload it with Re-Upload Submissions, on the assignment's page."
    late_penalty_advice = "If Canvas's own late policy is on, turn off one of the two."
    reports_lateness = True

    def is_source_of(self, download: Download) -> bool:
        """Exclude students' file names that fit the pattern, such as ann/hw3_2027_12_11.ipynb."""
        matches = self.match_notebooks(download)
        directories = {match.string.rpartition("/")[0] for match in matches}
        has_long_serials = all(len(match["serial"] or "") > 2 for match in matches)
        is_flat = directories == {""} or (len(directories) == 1 and has_long_serials)
        return is_flat and super().is_source_of(download)
