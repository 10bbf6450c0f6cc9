import re
import subprocess
import sys
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from missingkit._utils.resources import ROOT
from missingkit.course.errors import CourseError
from missingkit.course.settings import LatePolicy, Settings, load_settings
from tests.support.small_course import create_small_course

ZONE = 'timezone = "America/New_York"\n'
NEW_YORK = ZoneInfo("America/New_York")


def test_template_has_defaults_and_is_valid_uncommented(tmp_path):
    template = (ROOT / "course.toml").read_text("utf-8")
    assert load_settings(create_small_course(tmp_path / "a", template)) == Settings()

    uncommented = re.sub(r"^# (?=\[|\w+ = )", "", template, flags=re.M).replace("hw1", "hw3")
    settings = load_settings(create_small_course(tmp_path / "b", "\ufeff" + uncommented))
    assert settings.unconfined and settings.late.percent_per_day == 10
    assert list(settings.get_homework("hw3").extensions) == ["sample1"]


@pytest.mark.parametrize(
    "due",
    [
        '"2027-02-01 23:59"',
        '"2027-02-01"',
        "2027-02-01",
        "2027-02-01T23:59:00",
        "2027-02-02T04:59:00Z",
    ],
)
def test_deadline_formats_are_equivalent(tmp_path, due):
    settings = load_settings(create_small_course(tmp_path, f"{ZONE}[homework.hw3]\ndue = {due}"))
    assert settings.get_due("hw3") == datetime(2027, 2, 2, 4, 59, tzinfo=UTC)


def test_username_may_contain_dot(tmp_path):
    text = f"{ZONE}[homework.hw3]\ndue = 2027-02-01\nextensions = {{ ann.lee = 2027-02-03 }}"
    assert list(
        load_settings(create_small_course(tmp_path, text)).get_homework("hw3").extensions
    ) == ["ann.lee"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('timezon = "UTC"', "Did you mean 'timezone'"),
        ('timezone = "America/NewYork"', "Did you mean 'America/New_York'"),
        ('unconfined = "false"', "must be true or false"),
        ("[late]\nunconfined = true", "Move it above"),
        ("[late]\npercent_per_dya = 5", "Did you mean 'percent_per_day'"),
        ('[late]\npercent_per_day = "10%"', "must be a number"),
        ("[late]\npercent_per_day = -5", "must be a number"),
        ("[late]\nmax_percent = 150", "cannot be 150"),
        ("[limits]\nmemory_mb = 0", "above 0"),
        ("[homework.hw33]", "Did you mean 'hw3'"),
        ('[homework.hw3]\ndue = "2027-02-01"', "deadlines need a zone"),
        (f'{ZONE}[homework.hw3]\ndue = "01/02/2027"', "year-month-day"),
        (f'{ZONE}[homework.hw3]\nextensions = {{ a = "2027-02-01" }}', "no due date"),
        ('timezon = "UTC"\n[homework.hw3]\ndue = 2027-02-01', "Did you mean 'timezone'"),
        ("timezone = 5", "timezone at the top must be text in quotes, not 5"),
        ("late = 5", "late at the top must be a table of settings"),
        ("[late]\ngrace_minutes = true", "must be a number, 0 or more, not True"),
        ("[late]\nmarked_late_days = 1.5", "must be a whole number, not 1.5"),
        ("[limits]\nsecond = 5", "Did you mean 'seconds'"),
        ("[homework]\ndue = 2027-02-01", "no 'due' among the homeworks"),
        ("[homework.hw3]\ndays_late = { a.b = -1 }", "days_late for a.b .* whole number, 0 or"),
        ("title = Missing data", "line 1"),
    ],
)
def test_error_names_invalid_setting(tmp_path, text, message):
    with pytest.raises(CourseError, match=f"course.toml: .*{message}"):
        load_settings(create_small_course(tmp_path, text))


@pytest.mark.parametrize(
    ("local_time", "grace", "days"),
    [
        ("2027-11-06 23:59:59", 0, 0),
        ("2027-11-07 00:00:00", 0, 1),
        ("2027-11-07 00:14:00", 15, 0),
        ("2027-11-07 00:15:00", 15, 1),
        ("2027-11-07 23:59:00", 0, 1),  # 25 hours, as the clocks went back
        ("2027-11-08 00:00:00", 0, 2),
    ],
)
def test_count_days_late(local_time, grace, days):
    timestamp = datetime.fromisoformat(local_time).replace(tzinfo=NEW_YORK).astimezone(UTC)
    due = datetime(2027, 11, 6, 23, 59, tzinfo=NEW_YORK)
    assert LatePolicy(grace_minutes=grace).count_days_late(timestamp, due) == days


def test_penalty_is_capped():
    assert (
        LatePolicy(percent_per_day=10, max_percent=25).compute_penalty(5, score=18, max_score=20)
        == 5
    )


def test_help_and_selfcheck_do_not_import_pydantic():
    code = "import sys, missingkit.course.cli, missingkit.course.selfcheck; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "missingkit.course.cli" in modules and "pydantic" not in modules
