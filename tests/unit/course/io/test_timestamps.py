from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from missingkit.course.io.timestamps import parse_time, parse_timestamp

ZONES = ["America/New_York", "America/Chicago", "America/Sao_Paulo", "America/St_Johns", "UTC"]
ZONES += ["Europe/London", "Europe/Dublin", "Europe/Berlin", "Asia/Kolkata", "Asia/Shanghai"]
ZONES += ["Asia/Kathmandu", "Asia/Manila", "Australia/Adelaide", "Pacific/Guam", "Pacific/Auckland"]


@settings(derandomize=True, deadline=None)
@given(
    time=st.datetimes(datetime(2025, 1, 1), datetime(2035, 1, 1), timezones=st.just(UTC)),
    zone=st.sampled_from(ZONES).map(ZoneInfo),
    zone_format=st.sampled_from([" %Z", " %z", "%:z"]),
)
def test_nbgrader_timestamp_round_trips_in_the_course_zone(time, zone, zone_format):
    text = time.astimezone(zone).strftime("%Y-%m-%d %H:%M:%S.%f" + zone_format)
    assert parse_timestamp(text, zone) == time


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027-02-02 03:30:00.000000 EST", "2027-02-02T03:30:00-05:00"),
        ("2027-07-02 03:30:00 CEST", "2027-07-02T03:30:00+02:00"),
        ("2027-02-02 03:30 UTC+3", "2027-02-02T03:30:00+03:00"),
        ("2027-02-02T03:30:00Z", "2027-02-02T03:30:00+00:00"),
        ("2027/02/01 3:30 PM Asia/Tokyo", "2027-02-01T15:30:00+09:00"),
        ("Monday, 1 February 2027, 12:15 AM", "2027-02-01T00:15:00"),
        ("Monday, February 1, 2027, 9:15\u202fPM", "2027-02-01T21:15:00"),
        ("Montag, 1. März 2027, 21:15", "2027-03-01T21:15:00"),
        ("mardi 2 mars 2027, 21:15", "2027-03-02T21:15:00"),
        ("martes, 2 de marzo de 2027, 9:15 p. m.", "2027-03-02T21:15:00"),
        ("lunedì, 1 febbraio 2027, 09:15", "2027-02-01T09:15:00"),
        ("2 mars 2027 2115", "2027-03-02T21:15:00"),
        ("01.02.2027 09:15", "2027-02-01T09:15:00"),
        ("2/13/2027 9:15", "2027-02-13T09:15:00"),
        ("01/02/2027 09:15", None),
        ("2027-02-02 03:30:00 CST", None),
        ("2027-02-02 03:30:00 XYZ", None),
        ("2027-02-02 03:30:00 est", None),
        ("2027-02-02", None),
        pytest.param("February 2027, 9:15", None, marks=pytest.mark.slow),  # tries every locale
        ("-", None),
    ],
)
def test_time_is_exact_or_unknown(text, expected):
    time = parse_time(text)
    assert (time and time.isoformat()) == expected
