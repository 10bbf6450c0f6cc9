"""Multiple-choice questions."""

from missingkit.course.checks import expect_choice, expect_option
from tests.support.checks import get_hint

OPTIONS = ["MCAR", "MAR", "MNAR"]


def test_choices_are_normalized_and_compared_as_sets():
    assert get_hint(expect_choice, " mar ", "MAR", OPTIONS) is None
    assert get_hint(expect_choice, "MCAR", "MAR", OPTIONS, mistakes={"Age?": "MCAR"}) == "Age?"
    assert "one of" in get_hint(expect_choice, OPTIONS, "MAR", OPTIONS)
    assert get_hint(expect_choice, ("mnar", "MAR"), ["MAR", "MNAR"], OPTIONS) is None
    assert get_hint(expect_choice, OPTIONS, ["MAR", "MNAR"], OPTIONS) is not None
    assert [get_hint(expect_option, option, OPTIONS) for option in OPTIONS] == [None] * 3
