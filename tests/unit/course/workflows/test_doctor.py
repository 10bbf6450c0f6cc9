import json
import sys

import pytest

from missingkit.course.workflows import doctor
from tests.support.courses import create_course, read_tree, run_command


def get_finding(directory, subject):
    return next(
        finding for finding in doctor.run_diagnostics(directory) if finding.subject == subject
    )


@pytest.mark.slow
def test_new_course_passes_and_is_unmodified(tmp_path):
    run_command("init", tmp_path)
    before = read_tree(tmp_path)

    output = run_command("doctor", "--course", tmp_path)

    for line in ("Course directory: the instructor's", "Jupyter kernel", "Stan, embedded"):
        assert f"ok     {line}" in output
    assert "Confinement" in output and "CmdStan" in output
    assert read_tree(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("course.toml", "timezone = "),
        ("gradebook.db", "not a database" * 100),
        ("lectures/11-mine.ipynb", "{"),
        ("assignments/hw3/checks.py", "def ("),
    ],
    ids=["settings", "gradebook", "lecture", "checks"],
)
@pytest.mark.slow
def test_damaged_file_is_reported_by_name(tmp_path, name, text):
    run_command("init", tmp_path)
    (tmp_path / name).write_text(text)

    finding = get_finding(tmp_path, "Course directory")

    assert finding.state == "FAULT"
    assert name.rpartition("/")[2] in finding.detail
    assert doctor.REINSTALL not in finding.detail


@pytest.mark.slow
def test_missing_exchange_is_reported(tmp_path):
    course = create_course(tmp_path / "course", exchange=tmp_path / "exchange")
    assert get_finding(course.root, "Exchange").state == "ok"

    (tmp_path / "exchange").rename(tmp_path / "moved")
    assert get_finding(course.root, "Exchange").state == "FAULT"


@pytest.mark.slow
def test_kernel_failure_includes_remedy(tmp_path, monkeypatch):
    spec = tmp_path / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": [str(tmp_path / "gone")], "display_name": "Old"}))
    monkeypatch.setenv("JUPYTER_PATH", str(tmp_path))

    finding = get_finding(tmp_path, "Jupyter kernel")

    assert finding.state == "FAULT"
    assert f"{sys.executable} -m ipykernel install" in finding.detail
