from missingkit.course.editions import instructor
from missingkit.course.io.file_tree import read_directory, write_files


def test_init_course_skips_built_manual(tmp_path, monkeypatch):
    expected = {"assignments/hw/hw.ipynb": b"{}", "docs/student.md": b"# Students"}
    write_files(tmp_path / "source", expected | {"docs/_build/index.html": b""})
    monkeypatch.setattr(instructor, "ROOT", tmp_path / "source")

    assert read_directory(instructor.init_course(tmp_path / "course").root) == expected
