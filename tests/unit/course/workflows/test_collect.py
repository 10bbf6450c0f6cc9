import unicodedata
import zipfile
from datetime import datetime

import pytest

from missingkit.course.errors import CourseError
from missingkit.course.io import downloads
from missingkit.course.workflows.collect import collect_submissions
from missingkit.course.workflows.roster import import_roster
from tests.support.platform_files import (
    PLATFORMS,
    Person,
    make_attempt,
    write_download,
    write_gradebook,
    write_rows,
    write_zip,
)
from tests.support.small_course import (
    BLANK,
    BOTH,
    CLASS,
    FIRST,
    ONE,
    TWO,
    WORK,
    create_small_course,
    make_deadline_settings,
    make_notebook,
    read_submitted,
    write_directory,
    write_settings,
)

LATER = datetime(2027, 2, 1, 13, 5)  # "105 PM" sorts before "915 AM"
NAMESAKE = Person(9, ONE.first)


@pytest.fixture
def course(tmp_path):
    return create_small_course(tmp_path)


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "download.zip"


def enroll_class(course, platform="canvas", people=CLASS):
    platform = "canvas" if platform == "gradescope" else platform
    sheet = write_gradebook(platform, course.root.parent / "sheet.csv", people)
    import_roster(course, sheet)
    return sheet


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("is_zipped", [True, False])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_download_is_matched_to_roster_and_idempotent(
    course, archive, tmp_path, platform, is_zipped
):
    enroll_class(course, platform)
    source = write_download(platform, archive, WORK)
    if not is_zipped:
        with zipfile.ZipFile(archive) as zip_file:
            zip_file.extractall(tmp_path / "unpacked" / "Homework 3")
        source = tmp_path / "unpacked"
    result = collect_submissions(course, "hw3", source)
    assert result.platform.lower() == platform
    assert (result.new, result.missing) == (["sample1", "sample2", "sample3"], ["sample4"])
    assert all(read_submitted(course, person.username) == work for person, work in WORK.items())

    before = read_tree(course.root)
    assert collect_submissions(course, "hw3", source).unchanged == result.new
    assert read_tree(course.root) == before


@pytest.mark.parametrize("platform", PLATFORMS)
def test_student_id_is_stable_without_roster(course, archive, platform):
    first = collect_submissions(course, "hw3", write_download(platform, archive, WORK))
    notebooks = {person: make_notebook("hw2") for person in WORK}
    second = collect_submissions(
        course, "hw2", write_download(platform, archive, notebooks, homework="hw2")
    )
    assert len(first.new) == 3 and second.new == first.new

    sheet = write_gradebook("canvas", course.root.parent / "sheet.csv", CLASS)
    assert import_roster(course, sheet).enrolled == sorted([*first.new, "sample4"])


@pytest.mark.parametrize(
    ("entry", "student"),
    [
        ("sampleone_LATE_4101_880012_lab3-1.final.ipynb", "sample1"),
        ("sample_one_4101_880012_my_2_3_work.ipynb", "sample1"),
        ("Zoë Sample_7301_assignsubmission_file_/lab3.ipynb", "sample2"),
        ("Zoe Sample_7301_assignsubmission_file_lab3.ipynb", "sample2"),
        ("Sample Zoë_7301_assignsubmission_file/notebooks 3/lab3.IPYNB", "sample2"),
        ("Lab_3_sample3_attempt_2026-03-02-09-15-40_lab_3.ipynb", "sample3"),
        ("52011-9044 - One Sample - Mar 2, 2026 9:15 AM/lab3.ipynb", "sample1"),
        ("52011-9044 - One Sample - Mar 2, 2026 915 AM - lab - 3.ipynb", "sample1"),
        ("52011-9044 - Mary - Ann Sample - Mar 2, 2026 1215 PM/lab3.ipynb", "sample5"),
        (unicodedata.normalize("NFD", "José Sample/hw3 (1).ipynb"), "sample4"),
        ("SAMPLE2\\homework.ipynb", "sample2"),
        ("all work/sample2/homework.ipynb", "sample2"),
        ("sample2/hw3/hw3.ipynb", "sample2"),
    ],
)
def test_file_name_variants_match_student(course, archive, entry, student):
    enroll_class(course, people=[*CLASS, Person(5, "Mary - Ann")])
    assert collect_submissions(course, "hw3", write_zip(archive, {entry: BOTH})).new == [student]
    assert read_submitted(course, student) == BOTH


def test_directory_is_not_detected_as_platform(course, tmp_path):
    files = {"ann/hw3_2027_12_11.ipynb": BOTH, "bob/hw3_2027_12_12.ipynb": FIRST, "x.ipynb": BLANK}
    result = collect_submissions(course, "hw3", write_directory(tmp_path / "in", files))
    assert result.new == ["ann", "bob"]
    assert result.skipped == ["x.ipynb: not a student's file"]


def test_single_directory_is_not_detected_as_canvas(course, tmp_path):
    directory = write_directory(tmp_path / "in", {"ann/hw3_2027_12_11.ipynb": BOTH})
    assert collect_submissions(course, "hw3", directory).new == ["ann"]


def test_nbgrader_layout_excludes_other_homeworks(course, tmp_path):
    files = {"ann/hw3/hw3.ipynb": BOTH, "ann/hw2/hw2.ipynb": BLANK, "bob/hw2/hw2.ipynb": BLANK}
    assert collect_submissions(course, "hw3", write_directory(tmp_path / "in", files)).new == [
        "ann"
    ]
    assert read_submitted(course, "ann") == BOTH


def test_blackboard_username_may_contain_underscores(course, archive):
    stem = "Lab_3_ann_lee_attempt_2027-02-01-09-15-40"
    entries = {f"{stem}_a.ipynb": BOTH, f"{stem}.txt": b"Name: Ann Lee (ann_lee)\n"}
    assert collect_submissions(course, "hw3", write_zip(archive, entries)).new == ["ann_lee"]


@pytest.mark.parametrize("platform", ["blackboard", "brightspace"])
def test_all_files_come_from_latest_attempt(course, archive, platform):
    enroll_class(course)
    entries = make_attempt(platform, ONE, {"new.ipynb": BOTH, "b.py": b"2"}, time=LATER)
    entries |= make_attempt(platform, ONE, {"old.ipynb": FIRST, "a.py": b"1"})
    result = collect_submissions(course, "hw3", write_zip(archive, entries))
    assert result.notes == ["sample1: 2 attempts; the latest, of 2027-02-01 13:05, counts."]
    names = sorted(path.name for path in course.get_submitted_directory("sample1", "hw3").iterdir())
    assert names == ["b.py", "hw3.ipynb", "timestamp.txt"]
    assert read_submitted(course, "sample1") == BOTH
    assert FIRST in read_tree(course.root / "collected").values()


def test_highest_canvas_serial_is_selected(course, archive):
    entries = {"a_4101_1000_hw3-1.ipynb": FIRST, "a_4101_999_hw3.ipynb": BOTH}
    result = collect_submissions(course, "hw3", write_zip(archive, entries))
    assert read_submitted(course, "4101") == FIRST
    assert result.notes == ["4101: grading hw3-1.ipynb, and not hw3.ipynb."]


@pytest.mark.parametrize("platform", PLATFORMS)
def test_older_download_does_not_replace_resubmission(course, tmp_path, platform):
    enroll_class(course)
    old = write_download(platform, tmp_path / "old.zip", {ONE: FIRST})
    new = write_download(platform, tmp_path / "new.zip", {ONE: BOTH}, time=LATER)
    collect_submissions(course, "hw3", old)
    assert collect_submissions(course, "hw3", new).updated == ["sample1"]
    assert "is later, and counts" in str(collect_submissions(course, "hw3", old))
    assert read_submitted(course, "sample1") == BOTH
    assert FIRST in read_tree(course.root / "collected").values()


def test_answered_notebook_is_selected(course, tmp_path):
    files = {
        "ann/hw3.ipynb": BLANK,
        "ann/hw3 (1).ipynb": BOTH,
        "ann/hw2.ipynb": make_notebook("hw2"),
    }
    collect_submissions(course, "hw3", write_directory(tmp_path / "in", files))
    assert read_submitted(course, "ann") == BOTH


def test_newer_blank_notebook_is_not_selected(course, archive):
    entries = {"a_4101_1000_hw3-1.ipynb": BLANK, "a_4101_999_hw3.ipynb": FIRST}
    collect_submissions(course, "hw3", write_zip(archive, entries))
    assert read_submitted(course, "4101") == FIRST


def test_edit_in_submitted_is_preserved(course, tmp_path):
    directory = write_directory(tmp_path / "in", {"ann/a.ipynb": b"{broken"})
    collect_submissions(course, "hw3", directory)
    (course.get_submitted_directory("ann", "hw3") / "hw3.ipynb").write_bytes(FIRST)
    collect_submissions(course, "hw3", directory)
    assert read_submitted(course, "ann") == FIRST

    collect_submissions(course, "hw3", write_directory(directory, {"ann/a.ipynb": BOTH}))
    assert read_submitted(course, "ann") == BOTH
    assert FIRST in read_tree(course.root / "collected").values()


def test_exchange_uses_latest_attempt_and_its_time(course, tmp_path):
    write_settings(course, make_deadline_settings("2027-02-01 23:59"))
    files = {
        "stats/outbound/hw3/hw3.ipynb": BLANK,
        "stats/inbound/ann+hw3+2027-02-01 10:00:00.000001 UTC+Zm9v/hw3.ipynb": FIRST,
        "stats/inbound/ann+hw3+2027-02-02 03:00:00.000001 UTC+YmFy/hw3.ipynb": BOTH,
        "stats/inbound/ann+hw3+2027-02-02 03:00:00.000001 UTC+YmFy/submission_secret.txt": b"s",
        "stats/inbound/bob+hw3+2027-02-02 05:00:00.000001 UTC/hw3.ipynb": BOTH,
        "stats/inbound/bob+hw3+2027-02-02 05:00:00.000001 UTC/timestamp.txt": b"2020-01-01 00:00",
        "stats/inbound/cat+hw2+2027-01-20 03:00:00.000001 UTC+YmF6/hw2.ipynb": BLANK,
    }
    result = collect_submissions(course, "hw3", write_directory(tmp_path / "exchange", files))
    assert (result.new, result.late) == (["ann", "bob"], ["bob"])
    assert read_submitted(course, "ann") == BOTH
    assert read_submitted(course, "ann", "submission_secret.txt") == b"s"
    assert read_submitted(course, "ann", "timestamp.txt") == b"2027-02-02 03:00:00.000001 UTC"


@pytest.mark.parametrize("platform", ["moodle", "brightspace"])
@pytest.mark.parametrize("enrolled", [[*CLASS, NAMESAKE], CLASS])
def test_duplicate_names_are_unmatched(course, archive, platform, enrolled):
    enroll_class(course, platform, enrolled)
    write_download(platform, archive, {ONE: BOTH, NAMESAKE: FIRST, TWO: FIRST})
    result = collect_submissions(course, "hw3", archive)
    assert result.new == ["sample2"]
    assert len(result.unmatched) == 2 and all("could be sample1" in u for u in result.unmatched)


def test_moodle_worksheet_resolves_duplicate_names_and_times(course, archive, tmp_path):
    write_settings(course, make_deadline_settings("2027-02-01 12:00"))
    write_download("moodle", archive, {ONE: BOTH, NAMESAKE: FIRST})
    sheet = write_gradebook("moodle", tmp_path / "w.csv", [NAMESAKE, *CLASS], time=LATER)
    assert collect_submissions(course, "hw3", archive, sheet=sheet).late == ["sample1", "sample9"]
    assert (read_submitted(course, "sample1"), read_submitted(course, "sample9")) == (BOTH, FIRST)

    other = write_gradebook("moodle", tmp_path / "w.csv", CLASS, homework="hw2")
    with pytest.raises(CourseError, match="worksheet of the same assignment"):
        collect_submissions(course, "hw3", archive, sheet=other)


def test_moodle_group_id_is_not_a_participant_id(course, archive, tmp_path):
    rows = [["Identifier", "Full name", "Email address", "Group", "Grade"]]
    rows += [["Participant 55", "One Sample", "sample1@example.edu", "Team B", ""]]
    rows += [[f"Participant {n}", f"S {n}", f"s{n}@example.edu", "Team A", ""] for n in (56, 57)]
    write_zip(archive, {"Team A_55_assignsubmission_file/a.ipynb": BOTH})
    sheet = write_rows(tmp_path / "w.csv", rows)
    assert collect_submissions(course, "hw3", archive, sheet=sheet).new == ["s56", "s57"]


def test_gradescope_group_is_collected_for_each_member(course, archive):
    metadata = b"""
submission_1:
  :submitters:
  - {":name": A, ":sid": 000001, ":email": private@example.com}
  - {":name": B, ":email": SAMPLE2@example.edu}
"""
    enroll_class(course, "moodle")
    enroll_class(course, "canvas")
    write_zip(archive, {"submission_metadata.yml": metadata, "submission_1/a.ipynb": BOTH})
    assert collect_submissions(course, "hw3", archive).new == ["sample1", "sample2"]


@pytest.mark.parametrize(
    ("entry", "student"),
    [
        ("LATE_anon_m2Rk9_880014_lab3.ipynb", "anonymous-hw3-m2Rk9"),
        ("Participant_7302_assignsubmission_file/lab3.ipynb", "anonymous-hw3-7302"),
    ],
)
def test_anonymous_upload_gets_placeholder_id(course, archive, entry, student):
    enroll_class(course)
    result = collect_submissions(course, "hw3", write_zip(archive, {entry: BOTH}))
    assert (result.new, result.missing) == ([student], [])
    assert collect_submissions(course, "hw3", archive).unchanged == [student]


def test_assign_is_persistent_and_correctable(course, archive):
    enroll_class(course, "brightspace", [*CLASS, NAMESAKE])
    write_download("brightspace", archive, {NAMESAKE: FIRST})
    assert collect_submissions(course, "hw3", archive, assign={"52009": "sample1"}).new == [
        "sample1"
    ]
    assert "withdrawn" in str(
        collect_submissions(course, "hw3", archive, assign={"52009": "sample9"})
    )
    assert course.list_students("hw3") == ["sample9"]

    notebooks = write_download(
        "brightspace", archive, {NAMESAKE: BLANK, ONE: BLANK}, homework="hw2"
    )
    assert collect_submissions(course, "hw2", notebooks).new == ["sample1", "sample9"]
    with pytest.raises(CourseError, match="Did you mean 'sample9'"):
        collect_submissions(course, "hw2", notebooks, assign={"52009": "sampel9"})


def test_unsafe_entries_are_skipped_and_not_written(course, archive, tmp_path):
    enroll_class(course)
    link = zipfile.ZipInfo("samplethree_4103_7_hw3.ipynb")
    link.external_attr = 0o120777 << 16
    extra = {
        "__MACOSX/._sampleone_4101_1_hw3.ipynb": b"",
        "sampleone_4101_5_essay.pdf": b"%PDF",
        "sampleone_4101_6_timestamp.txt": b"2020-01-01 00:00:00 UTC",
        "stranger_777_1_hw3.ipynb": BOTH,
        "../../escaped_4104_1_hw3.ipynb": BOTH,
        f"{tmp_path}/absolute_4104_1_hw3.ipynb": BOTH,
        link: b"../assignments/hw3/hw3.ipynb",
    }
    write_download("canvas", archive, {ONE: BOTH}, extra=extra)
    before = set(read_tree(tmp_path))
    result = collect_submissions(course, "hw3", archive)
    assert result.new == ["sample1"]
    assert result.unmatched == ["stranger (777) is not on the roster"]
    for name in ("__MACOSX", "../../escaped", "absolute_4104", "samplethree"):
        assert name in "\n".join(result.skipped)
    assert all(path.is_relative_to(course.root) for path in set(read_tree(tmp_path)) - before)
    names = {path.name for path in course.get_submitted_directory("sample1", "hw3").iterdir()}
    assert names == {"hw3.ipynb", "essay.pdf"}


def test_symlink_is_not_followed(course, tmp_path):
    directory = write_directory(tmp_path / "in", {"ann/a.ipynb": BOTH, "bob/note.txt": b""})
    (directory / "bob" / "a.ipynb").symlink_to(course.get_source_directory("hw3") / "hw3.ipynb")
    (directory / "cat").symlink_to(directory / "ann")
    result = collect_submissions(course, "hw3", directory)
    assert result.new == ["ann"]
    assert "bob/a.ipynb: a link or device, not a file" in result.skipped


def test_invalid_file_names_are_sanitized(course, archive):
    files = {f"a:b*/{'x' * 400}?.ipynb": BOTH, "a:b*/d.py": b"1", "a:b*/D.py/e.py": b"2"}
    result = collect_submissions(course, "hw3", write_zip(archive, files | {"c/c.ipynb": FIRST}))
    assert result.new == ["a-b-", "c"] and read_submitted(course, "a-b-") == BOTH
    assert result.skipped == ["a:b*/D.py/e.py: its name clashes with d.py"]


@pytest.mark.slow
def test_file_and_total_size_limits(course, archive, monkeypatch):
    write_zip(archive, {"ann/a.ipynb": BOTH, "bob/big.ipynb": bytes(101 * downloads.MB)})
    result = collect_submissions(course, "hw3", archive)
    assert result.new == ["ann"]
    assert result.skipped == ["bob/big.ipynb: 101 MB unpacked, over the limit of 100 MB"]

    monkeypatch.setattr(downloads, "MAX_TOTAL_BYTES", len(BOTH))
    with pytest.raises(CourseError, match=r"largest file is 'cat/c\.ipynb'"):
        collect_submissions(
            course, "hw3", write_zip(archive, {"cat/c.ipynb": BLANK, "dan/d.ipynb": BOTH})
        )
    assert course.list_students("hw3") == ["ann"]


def test_zip_with_understated_size_is_rejected(course, archive):
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as zip_file:
        zip_file.writestr("ann/a.ipynb", bytes(downloads.MB))
        zip_file.infolist()[0].file_size = 10
    with pytest.raises(CourseError, match=r"'ann/a\.ipynb' in .* is damaged"):
        collect_submissions(course, "hw3", archive)


def test_download_of_other_homework_is_rejected(course, archive):
    write_download("canvas", archive, WORK)
    with pytest.raises(CourseError, match="are hw3, not hw2"):
        collect_submissions(course, "hw2", archive)
    assert course.list_students("hw2") == []


def test_invalid_download_is_rejected(course, archive, tmp_path):
    with pytest.raises(CourseError, match="no file or directory"):
        collect_submissions(course, "hw3", archive)
    archive.write_bytes(write_download("canvas", archive, WORK).read_bytes()[:-40])
    with pytest.raises(CourseError, match="not downloaded whole"):
        collect_submissions(course, "hw3", archive)
    with pytest.raises(CourseError, match=r"(?s)no student's notebook.*ann/a\.pdf"):
        collect_submissions(course, "hw3", write_zip(archive, {"ann/a.pdf": b""}))
