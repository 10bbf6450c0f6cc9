"""course.toml: one term's deadlines, late policy, weights and grading limits.

This module imports pydantic, so self-checks and ``missingkit --help`` do not import it.
"""

import math
import tomllib
from collections.abc import Collection
from dataclasses import fields
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import pydantic
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, ValidationInfo
from pydantic_core import ErrorDetails, PydanticCustomError

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.messages import suggest_choice
from missingkit.course.sandbox import Limits

FILE_NAME = "course.toml"
END_OF_DAY = time(23, 59)

# What a value must be, by the type of pydantic's error. Any other type concerns a number.
REQUIREMENTS = {
    "string_type": "text in quotes",
    "bool_type": "true or false",
    "list_type": 'a list of question ids, such as ["explain"]',
    "dict_type": "a table of settings",
    "model_type": "a table of settings",
    "multiple_of": "a whole number",
}


def convert_to_zone(timestamp: datetime, zone: tzinfo) -> datetime:
    """Convert ``timestamp`` to ``zone``. A naive one is taken to be in that zone already."""
    return timestamp.astimezone(zone) if timestamp.tzinfo else timestamp.replace(tzinfo=zone)


def _parse_zone(name: str) -> tzinfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError) as error:
        advice = suggest_choice(name, available_timezones()) or ' Write one like "Europe/Paris".'
        raise ValueError(f"there is no time zone {name!r}.{advice}") from error


def _parse_deadline(value: object, info: ValidationInfo) -> datetime:
    """Return a time in the course's zone. A date alone means the end of that day."""
    zone_name = (info.context or {}).get("timezone")
    if zone_name is None:
        raise ValueError('deadlines need a zone. Put one at the top: timezone = "Europe/Paris".')
    text = str(value).strip() if isinstance(value, str | date) else ""
    try:
        deadline = datetime.fromisoformat(text)
    except ValueError as error:
        raise PydanticCustomError("deadline", "invalid deadline") from error
    if len(text) <= len("2027-02-01"):
        deadline = datetime.combine(deadline, END_OF_DAY)
    return convert_to_zone(deadline, _parse_zone(str(zone_name)))


def _flatten_keys(table: Any, prefix: str = "") -> Any:
    """Restore a username such as ``ann.lee``, which TOML reads as a nested table."""
    if not isinstance(table, dict):
        return {prefix[:-1]: table} if prefix else table
    items = (_flatten_keys(value, f"{prefix}{key}.") for key, value in table.items())
    return {**item for item in items}


def _check_homework_name(name: str, info: ValidationInfo) -> str:
    if info.context and name not in (info.context["homeworks"] or [name]):
        raise PydanticCustomError("extra_forbidden", "unknown homework")
    return name


Number = Annotated[float, Field(ge=0, lt=1e9)]
Percentage = Annotated[Number, Field(le=100)]
WholeNumber = Annotated[Number, Field(multiple_of=1)]
Limit = Annotated[WholeNumber, Field(gt=0), AfterValidator(int)]
Deadline = Annotated[datetime, PlainValidator(_parse_deadline)]
type ByStudent[T] = Annotated[dict[str, T], BeforeValidator(_flatten_keys)]


class Table(pydantic.BaseModel):
    """An immutable TOML table, with no unknown keys and no type conversion."""

    model_config = pydantic.ConfigDict(frozen=True, strict=True, extra="forbid", defer_build=True)


class LatePolicy(Table):
    """The ``[late]`` table. By default there is no penalty."""

    percent_per_day: Percentage = 0
    max_percent: Percentage = 100
    grace_minutes: Number = 0
    marked_late_days: WholeNumber | None = None  # for work flagged as late, with no time
    unknown_time_days: WholeNumber | None = None  # for other work with no time

    def count_days_late(self, submitted_at: datetime, due: datetime) -> int:
        """Count the days begun since ``due``, in its zone. 23:59:59 meets a deadline of 23:59."""
        submitted_at = submitted_at.replace(second=0, microsecond=0)
        if submitted_at.astimezone(UTC) - due <= timedelta(minutes=self.grace_minutes):
            return 0
        # Within one zone Python subtracts wall clocks, so a 25-hour day is still one day.
        return max(1, math.ceil((submitted_at.astimezone(due.tzinfo) - due) / timedelta(days=1)))

    def compute_penalty(self, days: int, score: float, max_score: float) -> float:
        """Return the points to subtract, which never exceed ``score``."""
        percent = min(days * self.percent_per_day, self.max_percent)
        return min(score, max_score * percent / 100)


class HomeworkSettings(Table):
    """One ``[homework.NAME]`` table. ``column`` is its title in the platform's gradebook."""

    due: Deadline | None = None
    extensions: ByStudent[Deadline] = {}
    column: str | None = None
    days_late: ByStudent[pydantic.NonNegativeInt] = {}  # for work with no time
    accept_drafts: bool | None = None
    drop: list[str] = []  # question ids
    full_credit: list[str] = []
    weight: Number = 1  # in the term's total

    @pydantic.model_validator(mode="after")
    def _check_extensions(self) -> Self:
        if self.extensions and not self.due:
            raise PydanticCustomError("no_due_date", "extensions need a due date")
        return self


class TotalSettings(Table):
    """The ``[total]`` table."""

    drop_lowest: WholeNumber = 0


LIMIT_FIELDS: dict[str, Any] = {field.name: (Limit, field.default) for field in fields(Limits)}
LimitsTable = pydantic.create_model("LimitsTable", __base__=Table, **LIMIT_FIELDS)


def _parse_limits(table: object) -> Limits:
    return Limits(**dict(LimitsTable.model_validate(table)))


class Settings(Table):
    """The whole file."""

    title: str = "Missing data in regression"
    zone: Annotated[tzinfo, pydantic.ValidateAs(str, _parse_zone)] = Field(UTC, alias="timezone")
    unconfined: bool = False
    late: LatePolicy = Field(default_factory=LatePolicy)
    total: TotalSettings = Field(default_factory=TotalSettings)
    limits: Annotated[Limits, PlainValidator(_parse_limits)] = Limits()
    homeworks: dict[Annotated[str, AfterValidator(_check_homework_name)], HomeworkSettings] = Field(
        {}, alias="homework"
    )

    def get_homework(self, name: str) -> HomeworkSettings:
        return self.homeworks.get(name) or HomeworkSettings()

    def get_due(self, homework: str) -> datetime | None:
        """Return the class's deadline, without extensions."""
        return self.get_homework(homework).due


def load_settings(course: Course) -> Settings:
    """Read the course's settings. A course without the file has the defaults."""
    path, homeworks = course.root / FILE_NAME, course.list_homeworks()
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
        context = {"timezone": table.get("timezone"), "homeworks": homeworks}
        return Settings.model_validate(table, context=context)
    except UnicodeDecodeError as error:
        raise CourseError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise CourseError(
            f'{path}: {error}. Text and times go in quotes, as in due = "2027-02-01 23:59".'
        ) from error
    except pydantic.ValidationError as error:
        # An unknown key goes first, because a misspelled `timezone` causes other errors.
        details = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise CourseError(f"{path}: {_describe_error(details, homeworks)}") from error


def _describe_error(details: ErrorDetails, homeworks: list[str]) -> str:
    """Word a validation error in terms of the TOML file."""
    *tables, name = (str(part) for part in details["loc"] if part != "[key]")
    kind, value = details["type"], details["input"]
    location = f"under [{'.'.join(tables[:2])}]"
    choices: Collection[str] = HomeworkSettings.model_fields
    requirement = REQUIREMENTS.get(kind, "a number, 0 or more")
    match tables:
        case []:
            location = "at the top"
            choices = [field.alias or key for key, field in Settings.model_fields.items()]
        case ["late"]:
            choices = LatePolicy.model_fields
        case ["total"]:
            choices = TotalSettings.model_fields
        case ["limits"]:
            choices = LIMIT_FIELDS
            if kind in ("multiple_of", "greater_than"):
                requirement = "a whole number above 0"
        case ["homework"]:
            location, choices = "among the homeworks", homeworks
        case [_, _, "days_late"]:
            name, requirement = f"days_late for {name}", "a whole number, 0 or more"
        case [_, _, "drop" | "full_credit" as setting]:
            name = f"each question id in {setting}"
        case [_, _, "extensions"]:
            name = f"the extension for {name}"

    match kind:
        case "value_error":
            return str(details["ctx"]["error"])
        case "extra_forbidden" if name in ("title", "timezone", "unconfined"):
            return f"{name} is {location}. Move it above the first [heading]."
        case "extra_forbidden":
            return f"there is no {name!r} {location}.{suggest_choice(name, choices)}"
        case "less_than_equal":
            return f"{name} is a percentage, so it cannot be {value}."
        case "no_due_date":
            return f"there are extensions under [homework.{name}], but no due date."
        case "deadline":
            advice = 'Write year-month-day and a 24-hour time: "2027-02-01 23:59".'
            return f"{name} {location} is {value!r}. {advice}"
    return f"{name} {location} must be {requirement}, not {value!r}."
