"""Brightspace: a ZIP of USER-ASSIGNMENT - NAME - TIME with an index page, and the grade export."""

from collections import defaultdict

lazy import bs4

from missingkit.course.io.timestamps import parse_time
from missingkit.course.platforms.base import OUTER_DIRECTORIES, CollectionContext, Platform
from missingkit.course.platforms.sheets import GradebookFile
from missingkit.course.platforms.uploads import Upload, describe_typed_text
from missingkit.course.roster.person import list_name_variants, normalize_name

INDEX_PAGE = r"(?:(?!\d+-\d+ - )[^/]+/)*index\.html"  # not one in a student's directory


class BrightspaceGradebook(GradebookFile):
    platform_name = "Brightspace"
    signatures = (("orgdefinedid|username", "endoflineindicator|.+pointsgrade.*"),)
    score_heading = (
        r"(?P<title>.+) Points Grade(?: <(?:.*Max.?Points: ?(?P<points>.*?))?(?: ?\b[A-Z].*)?>)?"
    )
    no_match_advice = (
        "Brightspace's ZIP gives only names: export its grades with the names included, and run "
        "`missingkit roster` on that file once."
    )

    def get_cell(self, row_index: int, role: str) -> str:
        return super().get_cell(row_index, role).removeprefix("#")


class Brightspace(Platform):
    name = BrightspaceGradebook.platform_name
    file_pattern = OUTER_DIRECTORIES + (
        r"(?P<key>\d+)-(?P<assignment>\d+) - (?P<name>[^/]+?) - "
        r"(?P<time>(?:(?! - )[^/])*\d{4}(?:(?! - )[^/])*)(?:/| - )(?P<file>.+)"
    )
    key_kind = "brightspace"
    sheet_type = BrightspaceGradebook
    feedback_path = "{key}-{assignment} - {name}/feedback.html"
    feedback_advice = "Upload it with Add Feedback Files, on the assignment's submissions page."

    def add_metadata(self, uploads: list[Upload], context: CollectionContext) -> None:
        """Flag each comment on the upload with its name and time, or else note it."""
        uploads_by_name = defaultdict(list)
        for upload in uploads:
            for variant in list_name_variants(upload.name):
                uploads_by_name[variant].append(upload)
        for _, entry in context.download.pop_entries(INDEX_PAGE):
            rows = _read_index_rows(entry.read().decode("utf-8-sig", errors="replace"))
            if not rows:
                reason = "unknown layout; check it for students' comments"
                context.download.skipped[entry.name] = reason
            for name, time_text, comment in dict.fromkeys(row for row in rows if row[2]):
                candidates = uploads_by_name[normalize_name(name)]
                if len(candidates) > 1:
                    time = parse_time(time_text, context.zone)
                    candidates = [upload for upload in candidates if upload.time == time]
                flag = describe_typed_text(comment, entry.name)
                if len(candidates) == 1:
                    candidates[0].flags.append(flag)
                else:
                    context.download.notes.append(f"{name}, at {time_text}: {flag}")


def _read_index_rows(html: str) -> list[tuple[str, str, str]]:
    """Return the student's name, time and comment for each file in the index page.

    A one-cell row names a student. Each file's row has a comment and a time, after bold labels.
    """
    rows, name = [], ""
    for row in bs4.BeautifulSoup(html, "html.parser").select("tr[bgcolor]:not(tr[bgcolor] tr)"):
        cells = row.find_all("td", recursive=False)
        if len(cells) == 1:
            name = cells[0].get_text(" ", strip=True)
        elif len(cells) == 2:
            rows.append((name, _get_labelled_text(cells[1]), _get_labelled_text(cells[0])))
    return rows


def _get_labelled_text(cell: bs4.Tag) -> str:
    text = cell.get_text(" ", strip=True)
    label = cell.b and cell.b.get_text(" ", strip=True)
    return text.partition(label)[2].strip() if label else text
