import pandas as pd
import pytest

from missingkit.course.exercises import check_exercise


@pytest.mark.parametrize(
    ("answer", "expected", "output"),
    [
        (pd.Series([1, 2.005]), lambda: [1, 2], "Correct."),
        ([[0.5]], 0.5, "Correct."),
        (1, [1, 1], "Not yet correct. Hint."),
        ([1, 2.02], [1, 2], "Not yet correct. Hint."),
        ({"mean": 1}, 1, "Not yet correct. Hint."),
        ("MNAR", "MAR", "Not yet correct. Hint."),
        (..., lambda: 1 / 0, "Not answered yet."),
    ],
)
def test_check_exercise(capsys, answer, expected, output):
    check_exercise(answer, expected, "Hint.", tolerance=0.01)

    assert capsys.readouterr().out == f"{output}\n"
