import pytest
from hypothesis import given
from hypothesis import strategies as st

from missingkit.course.submissions.helper_files import (
    embed_files,
    extract_files,
    resolve_references,
    select_used_files,
)


@given(st.text("a./\\:", max_size=6))
def test_embedded_file_is_safe_or_reported(name):
    files, unusable = extract_files(embed_files(b"{}", {name: b"x"}))
    assert [*files, *unusable] == [name]
    assert not files or {"", ".", ".."}.isdisjoint(name.split("/"))


@pytest.mark.parametrize(
    ("source", "names", "expected"),
    [
        ("import mine", ["mine-2.py", "mine-10.py"], {"mine.py": "mine-10.py"}),
        ("import mine", ["Mine copy.py"], {"mine.py": "Mine copy.py"}),
        ("import mine", ["mine.py", "mine-1.py"], {}),
        ("open(Path('d') / 'a b.csv')", ["a_b (1).csv"], {"d/a b.csv": "a_b (1).csv"}),
        ("from lib.a import f", ["HW 3/lib/a.py"], {"lib/a.py": "HW 3/lib/a.py"}),
        ("open('a.csv'), open('a-1.csv')", ["a-1.csv"], {}),
        ("from scipy import stats", ["stats.py"], {}),
    ],
)
def test_resolve_references_finds_renamed_files(source, names, expected):
    assert resolve_references([source], dict.fromkeys(names, b""), ".") == expected


def test_select_used_files_follows_imports_and_directories():
    used = {"statistics.py": b"import pkg", "pkg/__init__.py": b"Path('d') / name", "d/a.csv": b""}
    assert select_used_files(["import statistics; x = ''"], used | {"diary.txt": b""}) == used
