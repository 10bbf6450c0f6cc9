"""Moodle's groups, statuses and translated worksheets."""

import zipfile

import pytest

from missingkit.course.errors import CourseError
from missingkit.course.nbgrader_adapter.database import open_gradebook
from missingkit.course.pages.feedback import write_feedback
from missingkit.course.workflows.collect import collect_submissions
from missingkit.course.workflows.export import export_scores
from missingkit.course.workflows.feedback_archive import write_feedback_archive
from missingkit.course.workflows.grade import grade_homework
from missingkit.data.spreadsheets import read_sheet
from tests.support.platform_files import write_rows, write_zip
from tests.support.small_course import (
    BOTH,
    FIRST,
    create_small_course,
    get_result,
    make_deadline_settings,
    read_submitted,
    write_settings,
)

DUE = "2027-02-01 23:59"
TEAM_A, TEAM_B = "Team A_55_assignsubmission_file/", "Team B_56_assignsubmission_file/"
MEMBERS = {56: "Team A", 7302: "Team A", 7303: "Team B", 7304: "Team B"}

# The header, a draft's status, an extension's status, and a time three days after DUE.
TRANSLATIONS = {
    "en": (
        "Identifier,Full name,Email address,Status,Grade,Maximum grade,Last modified (submission)",
        "Draft (not submitted)",
        "Submitted for grading - Extension granted until: Friday, 5 February 2027, 11:59 PM",
        "Thursday, 4 February 2027, 9:15 AM",
    ),
    "de": (
        "ID,Vollständiger Name,E-Mail-Adresse,Status,Bewertung,Bestwertung,"
        "Zuletzt geändert (Abgabe)",
        "Entwurf (nicht abgegeben)",
        "Zur Bewertung abgegeben - Verlängertes Abgabeende bis: Freitag, 5. Februar 2027, 23:59",
        "Donnerstag, 4. Februar 2027, 09:15",
    ),
    "fr": (
        "Identifiant,Nom complet,Adresse de courriel,Statut,Note,Note maximale,"
        "Dernière modification (travail remis)",
        "Brouillon (non remis)",
        "Remis pour évaluation - Prolongation accordée jusqu'au&nbsp;: "
        "vendredi 5 février 2027, 23:59",
        "jeudi 4 février 2027, 09:15",
    ),
    "es": (
        "Identificador,Nombre completo,Dirección de correo,Estado,Calificación,"
        "Calificación máxima,Última modificación (entrega)",
        "Borrador (no enviado)",
        "Enviado para calificar - Prórroga hasta: viernes, 5 de febrero de 2027, 23:59",
        "jueves, 4 de febrero de 2027, 09:15",
    ),
    "it": (
        "Identificativo,Nome completo,Email,Stato,Valutazione,Voto massimo,"
        "Ultima modifica (consegna)",
        "Bozza (non consegnato)",
        "Consegnato per la valutazione - Proroga concessa fino a: venerdì, 5 febbraio 2027, 23:59",
        "giovedì, 4 febbraio 2027, 09:15",
    ),
}


def write_worksheet(path, language):
    header, draft, extension, time = TRANSLATIONS[language]
    statuses = {"ann": draft, "bo": extension, "cy": extension.partition(" - ")[0]}
    rows = [
        [f"P {number}", f"{name} Sample", f"{name}@example.edu", status, "", "20,00", time]
        for number, (name, status) in enumerate(statuses.items(), 1)
    ]
    return write_rows(path, [header.split(","), *rows])


@pytest.fixture(scope="module")
def status_course(tmp_path_factory):
    directory = tmp_path_factory.mktemp("status")
    course = create_small_course(directory, make_deadline_settings(DUE))
    entries = {
        f"{name} Sample_{number}_assignsubmission_file/a.ipynb": BOTH
        for number, name in enumerate(["ann", "bo", "cy"], 1)
    }
    sheet = write_worksheet(directory / "in.csv", "en")
    collect_submissions(course, "hw3", write_zip(directory / "in.zip", entries), sheet=sheet)
    grade_homework(course, "hw3", jobs=1)
    return course


@pytest.mark.slow
@pytest.mark.parametrize("language", TRANSLATIONS)
def test_status_time_and_maximum_in_each_language(status_course, tmp_path, language):
    course, sheet = status_course, write_worksheet(tmp_path / "in.csv", language)
    write_settings(course, make_deadline_settings(DUE))
    result = collect_submissions(course, "hw3", course.root.parent / "in.zip", sheet=sheet)
    assert result.unchanged == ["ann", "bo", "cy"] and "accept_drafts" in str(result)
    summary = export_scores(course, "hw3", tmp_path / "out.csv", sheet=sheet)
    assert [row[4] for row in read_sheet(summary.output).rows] == ["", "11", "5"]
    assert "BEFORE the feedback ZIP" in str(summary) and "accept_drafts" in str(summary)


@pytest.mark.parametrize(
    ("value", "expected"), [("true", ("graded", 2.5)), ("false", ("missing", 0))]
)
@pytest.mark.slow
def test_accept_drafts_sets_status(status_course, value, expected):
    write_settings(status_course, make_deadline_settings(DUE, f"accept_drafts = {value}"))
    collect_submissions(
        status_course, "hw3", status_course.root.parent / "in.zip"
    )  # the statuses are kept
    result = get_result(status_course, "ann")
    assert (result.status, result.score) == expected
    assert get_result(status_course, "bo").score == 5.5


def test_old_worksheet_does_not_date_a_resubmission(tmp_path):
    course = create_small_course(tmp_path, make_deadline_settings("2027-02-04 23:59"))
    sheet = write_worksheet(tmp_path / "in.csv", "en")
    name = "cy Sample_3_assignsubmission_file/a.ipynb"
    collect_submissions(course, "hw3", write_zip(tmp_path / "in.zip", {name: FIRST}), sheet=sheet)
    archive = write_zip(tmp_path / "in.zip", {name: BOTH})
    for _ in range(2):
        assert "time is unknown" in str(collect_submissions(course, "hw3", archive, sheet=sheet))
    sheet.write_text(sheet.read_text().replace("Thursday, 4", "Friday, 5"))
    assert collect_submissions(course, "hw3", archive, sheet=sheet).late == ["cy"]
    assert get_result(course, "cy").flags == ()


def write_group_worksheet(path, members, is_anonymous=False):
    rows = [["Identifier", "Group", "Grade", "Maximum grade", "Full name", "Email address"]]
    for number, group in members.items():
        rows.append(
            [f"Participant {number}", group, "", "10.00", f"S {number}", f"s{number}@x.edu"]
        )
    return write_rows(path, [row[:4] if is_anonymous else row for row in rows])


@pytest.mark.parametrize("is_anonymous", [False, True])
@pytest.mark.slow
def test_each_member_gets_group_score_and_feedback(tmp_path, is_anonymous):
    course = create_small_course(tmp_path)
    archive = write_zip(tmp_path / "in.zip", {f"{TEAM_A}a.ipynb": BOTH, f"{TEAM_B}a.ipynb": FIRST})
    sheet = write_group_worksheet(tmp_path / "in.csv", MEMBERS, is_anonymous)
    if is_anonymous:  # group 56, collected without the worksheet, is not participant 56
        collect_submissions(course, "hw3", archive)
        with pytest.raises(CourseError, match="give it to `collect` too"):
            export_scores(course, "hw3", tmp_path / "out.csv", sheet=sheet)
    students = collect_submissions(course, "hw3", archive, sheet=sheet).new
    assert len(students) == 4
    with pytest.raises(CourseError, match="group assignment"):
        collect_submissions(course, "hw3", archive)
    grade_homework(course, "hw3", jobs=1, students=students)
    export_scores(course, "hw3", tmp_path / "out.csv", sheet=sheet)
    assert [row[2] for row in read_sheet(tmp_path / "out.csv").rows] == ["5.5", "5.5", "3", "3"]

    write_feedback(course, "hw3")
    summary = write_feedback_archive(course, "hw3", tmp_path / "feedback.zip")
    with zipfile.ZipFile(summary.output) as feedback:
        assert feedback.namelist() == [f"{TEAM_A}feedback.html", f"{TEAM_B}feedback.html"]
        assert b"5.5 / 10" in feedback.read(f"{TEAM_A}feedback.html")
    assert summary.included == students and "scores FIRST" in str(summary)

    with open_gradebook(course) as gradebook:
        gradebook.find_grade("hw3-essay", "hw3", "hw3", students[0]).manual_score = 1
        gradebook.db.commit()
    assert write_feedback_archive(course, "hw3", summary.output).unequal_groups == students[:2]


def test_similar_group_names_are_distinct_and_an_unknown_group_is_unmatched(tmp_path):
    course = create_small_course(tmp_path)
    members = {1: "Team 1.1", 2: "Team 11", 3: "R&D: x_y", 4: "Team 2"}
    groups = {"Team 1.1_2": BOTH, "Team 11_1": FIRST, "Ramp;D x y_9": BOTH, "Other_4": BOTH}
    entries = {f"{name}_assignsubmission_file/a.ipynb": work for name, work in groups.items()}
    sheet = write_group_worksheet(tmp_path / "in.csv", members)
    result = collect_submissions(
        course, "hw3", write_zip(tmp_path / "in.zip", entries), sheet=sheet
    )
    assert [read_submitted(course, student) for student in result.new] == [BOTH, FIRST, BOTH]
    assert result.missing == ["s4"] and result.unmatched[0].startswith("Other (4)")
