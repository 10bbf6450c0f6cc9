"""Brings a course directory up to the installed release, and keeps the instructor's edits.

Each file has three versions: the one last supplied, the instructor's and the installed release's.
A homework's files depend on each other, so they are upgraded together or not at all.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from missingkit._utils.resources import ROOT
from missingkit.course.editions import instructor
from missingkit.course.editions.instructor import MANIFEST_PATH, compute_file_digests
from missingkit.course.editions.records import read_json, write_json
from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.gradebook.usage import list_used_homeworks
from missingkit.course.io.file_tree import Files, write_files
from missingkit.course.io.gitignore import update_gitignore
from missingkit.course.messages import format_bullets, format_names

# Version 0.1.0 wrote no manifest. This is the one that its `init` would have written.
FIRST_MANIFEST = Path(__file__).with_name("manifest-0.1.0.json")


@dataclass
class UpgradePlan:
    """The changes to make. Paths are relative to the course directory."""

    manifest: dict[str, str]
    writes: Files = field(default_factory=dict)
    removals: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    updated: list[str] = field(default_factory=list)
    conflicts: dict[str, str] = field(default_factory=dict)  # the new version's path, by the old's
    released: list[str] = field(default_factory=list)  # homeworks that have a newer version
    deleted: set[str] = field(default_factory=set)  # by the instructor

    def __str__(self) -> str:
        lines = format_names("Updated", self.updated) + format_names("Added", self.added)
        lines += format_names("Removed, as this release no longer has them", self.removals)
        lines += format_bullets(
            "Kept, as you have edited them. Merge the new version, then delete it",
            [f"{name}: see {path}" for name, path in self.conflicts.items()],
        )
        lines = lines or ["There is nothing to update."]
        lines += format_names("Not changed, as they were released or collected", self.released)
        lines += format_names("Not restored, as you deleted them", sorted(self.deleted))
        return "\n".join(lines)


def plan_upgrade(course: Course) -> UpgradePlan:
    """Compare the course with the installed release. No course file is changed."""
    if course.root == ROOT:
        raise CourseError(f"{ROOT} is the installed release itself. Update a clone with git.")
    files = instructor.read_course_files()
    latest, first = compute_file_digests(files), read_json(FIRST_MANIFEST)
    supplied = read_json(course.root / MANIFEST_PATH) or first
    used_units = {f"assignments/{homework}" for homework in list_used_homeworks(course)}
    plan = UpgradePlan(dict(latest))

    for unit, names in _group_by_unit(latest.keys() | supplied.keys()).items():
        path, is_homework = course.root / unit, unit not in names
        existing = {n: (course.root / n).read_bytes() for n in names if (course.root / n).is_file()}
        current = compute_file_digests(existing)
        outdated = [name for name in names if current.get(name) != latest.get(name)]
        if not outdated or all(supplied.get(name) == latest.get(name) for name in names):
            continue
        is_edited = path.is_symlink() or any(
            not any(_has_same_source(current, each, name) for each in (supplied, first, latest))
            if name in current
            else name in supplied and name in latest  # it was deleted from a homework
            for name in names
        )
        is_new = supplied.keys().isdisjoint(names)
        is_edited |= is_new and not current and path.exists()  # the instructor's own has its name
        is_obsolete, top_directory = latest.keys().isdisjoint(names), unit.split("/")[0]
        if unit in used_units:
            plan.released.append(path.name)
            for name in names:
                plan.manifest.pop(name, None)
            plan.manifest |= {name: supplied[name] for name in names if name in supplied}
        elif top_directory != unit and not (course.root / top_directory).exists():
            plan.deleted.add(top_directory)
        elif not path.exists() and not is_new:
            plan.deleted.add(unit)
        elif not is_edited:
            plan.writes |= {name: files[name] for name in outdated if name in files}
            plan.removals += [name for name in outdated if name not in files]
            if not is_obsolete:
                (plan.updated if current else plan.added).append(unit)
        elif not is_obsolete and not all(_has_same_source(supplied, latest, n) for n in names):
            # In a homework, a name that starts with _ is neither released nor graded with.
            target = _find_unused_name(course, f"{unit}/_new" if is_homework else f"{unit}.new")
            plan.conflicts[unit] = target
            plan.writes |= {target + n.removeprefix(unit): files[n] for n in names if n in files}
    return plan


def apply_upgrade(course: Course, plan: UpgradePlan) -> None:
    """Carry out ``plan``. The manifest is written last, so an interrupted run can be repeated."""
    write_files(course.root, plan.writes)
    for name in plan.removals:
        (course.root / name).unlink()
        with suppress(OSError):  # the directory has other files
            (course.root / name).parent.rmdir()
    write_json(course.root / MANIFEST_PATH, plan.manifest)
    update_gitignore(course.root)


def _has_same_source(first: dict[str, str], second: dict[str, str], name: str) -> bool:
    return first.get(name, "").partition("-")[0] == second.get(name, "").partition("-")[0]


def _group_by_unit(names: Iterable[str]) -> dict[str, list[str]]:
    """Group a homework's files under its directory. Any other file is a unit by itself."""
    units = defaultdict(list)
    for name in sorted(names):
        parts = name.split("/")
        units["/".join(parts[:2]) if parts[0] == "assignments" else name].append(name)
    return units


def _find_unused_name(course: Course, name: str) -> str:
    candidates = (f"{name}{number if number > 1 else ''}" for number in count(1))
    return next(each for each in candidates if not (course.root / each).exists())
