import pytest

from missingkit.course.platforms.registry import PLATFORMS, get_platform

STORED_NAMES = ["Canvas", "Moodle", "Blackboard", "Brightspace", "Gradescope"]
STORED_NAMES += ["nbgrader's exchange", "a folder"]


def test_each_stored_name_has_its_own_platform():
    assert set(map(get_platform, STORED_NAMES)) == set(PLATFORMS)
    assert [get_platform(name).name for name in STORED_NAMES] == STORED_NAMES


@pytest.mark.parametrize("name", ["", "found in submitted/", "withdrawn from Canvas"])
def test_other_stored_names_have_default_behavior(name):
    assert not get_platform(name).reports_lateness
