import pytest

from missingkit.course.workflows.adjust import adjust_score
from missingkit.course.workflows.export_term import compute_total
from tests.support.courses import run_command
from tests.support.small_course import create_graded_course, write_directory, write_settings


@pytest.mark.parametrize(
    ("proportions", "drop_count", "expected"),
    [([0.5, 0.8, 1.0], 0, 77.5), ([0.5, 0.8, 1.0], 1, 260 / 3), ([0.0, 0.0, 1.0], 1, 50)],
)
def test_total_is_weighted_mean_without_lowest(proportions, drop_count, expected):
    weights = {"hw1": 1, "hw2": 2, "hw3": 1}
    total = compute_total(dict(zip(weights, proportions, strict=True)), weights, drop_count)
    assert total == pytest.approx(expected)


@pytest.mark.slow
def test_missing_work_is_zero_and_pending_work_is_blank(tmp_path_factory, monkeypatch):
    course = create_graded_course(tmp_path_factory)
    monkeypatch.chdir(course.root)
    write_directory(course.root, {"assignments/draft/draft.ipynb": b"{"})
    adjust_score(course, "hw2", "sample1", 10, "On paper.")
    settings = (
        'timezone = "UTC"\n[homework.hw2]\nweight = 3\ndue = "2020-01-01"\n'
        'extensions = { "=Zoë(1)" = "2999-01-01" }\n'
    )

    def export_rows(extra):
        write_settings(course, settings + extra)
        assert "hw3 is not final (1): sample3" in run_command(
            "export", "--all", "--output", "a.csv"
        )
        return (course.root / "a.csv").read_text("utf-8-sig").splitlines()

    assert export_rows("") == [
        "student_id,hw2,hw3,total",
        "'=Zoë(1),,0,",
        "sample1,10,5.5,88.75",
        "sample2,0,3,7.5",
        "sample3,0,,",
    ]
    assert export_rows("[total]\ndrop_lowest = 5")[2:4] == ["sample1,10,5.5,100", "sample2,0,3,30"]
    output = run_command("export", "--all", "--output", "roster.csv", status=1)
    assert "not an earlier export" in output
