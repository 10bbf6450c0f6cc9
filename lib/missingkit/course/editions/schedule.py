"""The course's title and deadlines, as students get them. Individual extensions stay private."""

import json
from pathlib import Path
from typing import Any

from missingkit._utils.atomic_write import write_atomically
from missingkit.course.editions.records import read_json
from missingkit.course.folder import Course
from missingkit.course.homework.publication import is_released
from missingkit.course.nbgrader_adapter.exchange import Exchange
from missingkit.course.settings import Settings, load_settings

FILE_NAME = "schedule.json"
SCHEDULE = f"settings/{FILE_NAME}"  # a wheel of the handout can relocate only directories


def build_schedule(course: Course, released_only: bool = True) -> dict[str, Any]:
    """Return the title, and each homework's deadline in ISO 8601 format."""
    settings = load_settings(course)
    deadlines = {
        homework: due.isoformat()
        for homework in course.list_homeworks()
        if (due := settings.get_due(homework))
        and (not released_only or is_released(course, homework))
    }
    return {"title": settings.title, "deadlines": deadlines}


def publish_schedule(course: Course, exchange: Exchange) -> None:
    """Write the schedule to ``exchange``, readable by students whatever the umask."""
    path = exchange.root / exchange.course_id / FILE_NAME
    write_atomically(path, json.dumps(build_schedule(course), indent=1).encode())
    path.chmod(0o644)


def read_schedule(originals: Path, exchange: Exchange | None) -> dict[str, Any]:
    """Return the schedule of a course, or else of ``exchange``, or else of a handout."""
    schedule = {"title": Settings.model_fields["title"].default, "deadlines": {}}
    if (originals / "assignments").is_dir():
        schedule = build_schedule(Course(originals), released_only=False)
    published = read_json(exchange.root / exchange.course_id / FILE_NAME) if exchange else {}
    return schedule | read_json(originals / SCHEDULE) | published
