"""Parse the submission times that platforms and nbgrader write. An ambiguous time is unknown."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo, available_timezones

import dateutil.parser
lazy import dateparser

MAX_TIME_LENGTH = 100
ZONE_SUFFIX = re.compile(
    r"(?P<clock>.*\d:\d\d(?:[.,]\d+)?(?:\s?[AaPp][Mm]\b)?+)\s*\(?"
    r"(?:(?:UTC|GMT)?\s*(?P<sign>[+-])(?P<hours>[01]?\d):?(?P<minutes>[0-5]\d)?"
    r"|(?P<name>Z|utc|[A-Z][A-Za-z]{1,3}[A-Z]|[A-Z][a-z]*/[\w/+-]+))\)?"
)


_list_zone_names = cache(available_timezones)


def parse_time(text: str, zone: tzinfo = UTC) -> datetime | None:
    """Parse a date with a time of day. Return None if ``text`` is incomplete or ambiguous.

    The result is naive if ``text`` names no time zone. ``zone``, the course's, resolves an
    abbreviation that several regions use, such as CST.
    """
    text = " ".join(text.split())
    if len(text) > MAX_TIME_LENGTH:
        return None
    text = re.sub(r"(?<=\d) ?([ap])\. ?m\.", lambda match: f" {match[1].upper()}M", text)
    # Blackboard and Brightspace replace or omit the colons, which a file name cannot contain.
    text = re.sub(r"^(\d{4}-\d\d-\d\d)-(\d\d)-(\d\d)-(\d\d)$", r"\1 \2:\3:\4", text)
    text = re.sub(r"(\d{4},? \d\d?)[_.h]?(\d\d(?:\s?[AP]M)?)$", r"\1:\2", text)
    suffix = ZONE_SUFFIX.fullmatch(text)
    local_time = _parse_local_time(suffix["clock"] if suffix else text)
    if local_time is None or suffix is None:
        return local_time
    if suffix["name"]:
        offset = _find_offset(suffix["name"], local_time, zone)
    else:
        offset = timedelta(hours=int(suffix["hours"]), minutes=int(suffix["minutes"] or 0))
        offset *= -1 if suffix["sign"] == "-" else 1
    return None if offset is None else local_time.replace(tzinfo=timezone(offset))


def parse_timestamp(text: str, zone: tzinfo) -> datetime | None:
    """Parse the content of nbgrader's timestamp.txt, which is in UTC unless it names a zone."""
    time = parse_time(text, zone)
    return time and time.replace(tzinfo=time.tzinfo or UTC)


@lru_cache(maxsize=4096)
def _parse_local_time(text: str) -> datetime | None:
    has_year = re.search(r"(?<![\d.:])(?:19|20)\d\d\b|\.20\d\d\b", text)
    if not (has_year and re.search(r"\d:\d\d", text)):
        return None
    if numeric := re.match(r"(\d{4}|\d\d?)([-./])\d\d?\2\d+", text):
        # 01/02/2027 is two dates. With dots, the day always comes first.
        orders = [False] if len(numeric[1]) == 4 else [True] if numeric[2] == "." else [False, True]
        try:
            times = {dateutil.parser.parse(text, dayfirst=order) for order in orders}
        except ValueError, OverflowError:
            return None
        time = times.pop() if len(times) == 1 else None
    elif re.search(r"\d[-./]\d\d?[-./]\d", text):
        return None
    else:
        settings = {"STRICT_PARSING": True, "PARSERS": ["absolute-time"]}
        time = dateparser.parse(text, settings=settings)
    return None if time is None or time.tzinfo else time


def _find_offset(name: str, local_time: datetime, zone: tzinfo) -> timedelta | None:
    """Return the UTC offset of an IANA name or abbreviation, or None if it is not unique."""
    if name.upper() in ("Z", "UTC", "GMT"):
        return timedelta(0)
    if "/" in name:
        return ZoneInfo(name).utcoffset(local_time) if name in _list_zone_names() else None
    offsets = _list_offsets(zone, local_time.year, name)
    if not offsets:
        zones = map(ZoneInfo, _list_zone_names())
        offsets = {*_list_offsets(other, local_time.year, name) for other in zones}
    return next(iter(offsets)) if len(offsets) == 1 else None


@cache
def _list_offsets(zone: tzinfo, year: int, abbreviation: str) -> set[timedelta | None]:
    """Return the UTC offsets for which ``zone`` uses ``abbreviation`` in ``year``."""
    times = (datetime(year, month, 15, tzinfo=zone) for month in range(1, 13))
    return {time.utcoffset() for time in times if time.tzname() == abbreviation}
