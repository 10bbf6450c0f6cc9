"""Every file that a student submits reaches submitted/, or is flagged on their result."""

import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from missingkit.course.submissions.attempts import History
from missingkit.course.workflows.collect import collect_submissions
from missingkit.course.workflows.grade import grade_homework
from tests.support.platform_files import make_attempt, write_zip
from tests.support.small_course import (
    BOTH,
    FIRST,
    ONE,
    TWO,
    create_small_course,
    get_result,
    make_notebook,
    read_submitted,
)


@pytest.fixture
def course(tmp_path):
    return create_small_course(tmp_path)


def collect_entries(course, entries):
    return collect_submissions(course, "hw3", write_zip(course.root.parent / "in.zip", entries))


def pack_files(files):
    return write_zip(io.BytesIO(), files).getvalue()


@pytest.mark.slow
def test_answers_that_use_helper_files_earn_full_points(course):
    work = make_notebook(
        first="from helpers import a", second="import json\nb = json.load(open('data/cfg.json'))"
    )
    files = {"hw3.ipynb": work, "helpers.py": b"a = 1", "data/cfg.json": b"2"}
    collect_entries(course, {f"ann/Homework 3/{name}": data for name, data in files.items()})
    renamed = {"hw3-1.ipynb": work, "helpers-1.py": b"a = 1", "cfg-2.json": b"2"}
    entries = make_attempt("canvas", ONE, renamed)
    collect_entries(course, entries | make_attempt("canvas", TWO, {"all.zip": pack_files(files)}))
    grade_homework(course, "hw3", jobs=1)
    for student in ("ann", "4101", "4102"):
        result = get_result(course, student)
        assert (result.score, result.flags) == (5.5, ())


@pytest.mark.parametrize(
    ("code", "name", "expected_path"),
    [
        ("import my_work as w", "my_work (1).py", "my_work.py"),
        ("from lib import tools", "tools.py", "lib/tools.py"),
        ("%run tools.py", "tools-3.py", "tools.py"),
        ("open('data.csv')", "Data.CSV", "data.csv"),
        ("open('my data.csv')", "my_data.csv", "my data.csv"),
        ("open('a.tar.gz')", "a-1.tar.gz", "a.tar.gz"),
        ("open('wave-1.csv')", "wave-1.csv", "wave-1.csv"),
        ("open(Path('data') / 'x.npy')", "x.npy", "data/x.npy"),
        ("open(os.path.join('data', 'x.npy'))", "x.npy", "data/x.npy"),
        ("open(f'{name}.json')", "cfg-1.json", "cfg.json"),
        ("%run tools.ipynb", "tools-1.ipynb", "tools.ipynb"),
        ("open('weights')", "weights", "weights"),
    ],
)
def test_file_gets_the_path_that_the_code_uses(course, code, name, expected_path):
    files = {"a.ipynb": make_notebook(first=code), name: b"content"}
    collect_entries(course, make_attempt("canvas", ONE, files))
    assert read_submitted(course, "4101", expected_path) == b"content"


def test_relocation_shadows_no_library_package_or_timestamp(course):
    work = make_notebook(first="import random\nfrom utils import utils\nopen('timestamp.txt')")
    names = ["old/random.py", "utils/utils.py", "timestamp.txt"]
    collect_entries(course, {"ann/w/a.ipynb": work} | {f"ann/w/{name}": b"" for name in names})
    directory = course.get_submitted_directory("ann", "hw3")
    assert {path.name for path in directory.iterdir()} == {"hw3.ipynb", "old", "utils"}


SEGMENTS = st.sampled_from(
    ["a", "A", "b.py", "b-1.py", "c d", "e.pdf", ".f", "g:", "timestamp.txt"]
)
PATHS = st.lists(SEGMENTS, min_size=1, max_size=3).map("/".join)


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=40)
@given(paths=st.sets(PATHS, max_size=6), directory=st.sampled_from(["", "a/", "work/3/"]))
def test_every_file_is_published_or_flagged(tmp_path_factory, paths, directory):
    course = create_small_course(tmp_path_factory.mktemp("property"))
    files = {path: f"content of {path}".encode() for path in paths}
    work = {f"{directory}x.ipynb": make_notebook(first="import b")}
    collect_entries(course, make_attempt("moodle", ONE, work | files))
    published = [
        p for p in course.get_submitted_directory("one-sample", "hw3").rglob("*") if p.is_file()
    ]
    contents = {path.read_bytes() for path in published}
    flags = History(course, "hw3", "one-sample").current.flags
    for path, content in files.items():
        name = path.replace(":", "_")
        assert content in contents or any(flag.startswith((path, name)) for flag in flags)


@pytest.mark.parametrize(
    ("files", "expected_flag"),
    [
        ({"d/" * 3000 + "deep.py": b""}, "more than 20 deep"),
        ({"x" * 5000: b""}, "exceeds 1,000 bytes"),
        ({".config.json": b""}, ".config.json was not collected"),
        ({"../up.py": b""}, "leads outside"),
        ({"answers.pdf": b""}, "answers.pdf was also submitted"),
        ({"z.ipynb": make_notebook()}, "and not z.ipynb"),
        ({f"{n}.csv": b"" for n in range(250)}, "31 more were not collected"),
    ],
)
def test_unused_file_is_flagged(course, files, expected_flag):
    collect_entries(course, make_attempt("moodle", ONE, {"a.ipynb": BOTH} | files))
    assert expected_flag in "\n".join(get_result(course, "one-sample").flags)
    assert read_submitted(course, "one-sample") == BOTH


def test_upload_without_a_notebook_is_flagged_until_one_arrives(course):
    entries = make_attempt("canvas", ONE, {"a.ipynb": BOTH}) | {"c_4103_text.html": b"<p>MAR</p>"}
    collect_entries(course, entries | make_attempt("canvas", TWO, {"a.pdf": b"", "b.zip": b"PK"}))
    result = get_result(course, "4102")
    assert result.status == "missing" and [flag[:5] for flag in result.flags] == ["b.zip", "a.pdf"]
    assert get_result(course, "4103").flags[0].startswith("text.html")
    collect_entries(course, make_attempt("canvas", TWO, {"a.ipynb": FIRST}))
    assert get_result(course, "4102").flags == ()


def test_damaged_nested_archive_does_not_abort_collection(course):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.ipynb", BOTH)
    damaged = buffer.getvalue().replace(b"a = 1", b"a = 2")
    assert collect_entries(course, {"ann/a.ipynb": BOTH, "bob/a.zip": damaged}).new == ["ann"]
    assert "damaged" in get_result(course, "bob").flags[0]


def test_file_can_replace_a_directory_between_attempts(course):
    for name in ("data/x.csv", "data", "data/y.csv"):
        collect_entries(course, {"ann/a.ipynb": BOTH, f"ann/{name}": b"1"})
        assert read_submitted(course, "ann", name) == b"1"


@pytest.mark.parametrize("name", ["शर्माप्रिया", "İrem".lower(), "สมศักดิ์", "مُحَمَّد", "علی\u200cرضا"])
def test_canvas_name_may_have_combining_marks(course, name):
    result = collect_entries(course, {f"{name}_LATE_4105_880015_hw1.ipynb": BOTH})
    assert (result.new, result.late) == (["4105"], ["4105"])
