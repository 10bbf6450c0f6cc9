"""The actions of the student's pages. Each calls a workflow, and returns a JSON value."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from missingkit.course.checks.judge import CheckResult
from missingkit.course.editions.other_workspaces import copy_other_work, dismiss_other_work
from missingkit.course.errors import CourseError
from missingkit.course.messages import UNANSWERED
from missingkit.course.selfcheck import FormResult
from missingkit.course.workflows.check import run_self_checks
from missingkit.course.workflows.home import build_home, find_served_workspace
from missingkit.course.workflows.submit import grade_own_work, submit_notebook
from missingkit.course.workflows.update import import_feedback, import_handout, update_copy


@dataclass(frozen=True)
class Request:
    """``root`` is the server's root directory, and ``target`` names what the action applies to."""

    root: Path
    target: str
    body: bytes

    def get_workspace(self) -> Path:
        if directory := find_served_workspace(self.root):
            return directory
        raise CourseError(f"{self.root} is not a course directory.")

    def get_notebook(self) -> Path:
        """Return ``target`` as a path, if it is a notebook under ``root``."""
        relative_path = Path(self.target)
        path = self.root / relative_path
        is_inside = not relative_path.anchor and ".." not in relative_path.parts
        if not (is_inside and path.suffix == ".ipynb" and path.is_file()):
            raise CourseError(f"There is no notebook {self.target!r} in {self.root}.")
        return path.resolve()


def locate_workspace(request: Request) -> dict[str, Any]:
    """Return the prefix that converts a path in the workspace to a path on the server."""
    directory = find_served_workspace(request.root)
    if directory is None:
        return {"prefix": None}
    return {"prefix": "" if directory == request.root else f"{directory.name}/"}


def check_homework(request: Request) -> list[dict[str, Any]]:
    return [
        {"title": result.title, "state": _get_state(result), "hints": result.hints}
        for result in run_self_checks(request.get_notebook())
    ]


def submit_homework(request: Request) -> dict[str, Any]:
    receipt = submit_notebook(request.get_notebook(), request.root)
    path = receipt.upload
    upload = path and {"name": path.name, "text": path.read_text("utf-8")}
    return asdict(receipt) | {"time": receipt.time.isoformat(), "upload": upload}


def grade_homework(request: Request) -> dict[str, Any]:
    result = grade_own_work(request.get_notebook(), request.root)
    fields = ("title", "score", "max_score", "hints", "lecture")
    questions = [{f: getattr(q, f) for f in fields} for q in result.questions if not q.manual]
    return {"score": result.auto_score, "max_score": result.auto_max, "questions": questions}


def _get_state(result: CheckResult) -> str:
    if result.passed:
        return "answered" if isinstance(result, FormResult) else "passed"
    return "unanswered" if result.hints == (UNANSWERED,) else "failed"


ACTIONS: dict[str, Callable[[Request], Any]] = {
    "locate": locate_workspace,
    "home": lambda request: build_home(request.get_workspace()),
    "check": check_homework,
    "grade": grade_homework,
    "submit": submit_homework,
    "import-handout": lambda request: asdict(import_handout(request.get_workspace(), request.body)),
    "import-feedback": lambda r: import_feedback(r.get_workspace(), r.target, r.body),
    "update-copy": lambda request: update_copy(request.get_workspace(), request.target),
    "copy-work": lambda request: copy_other_work(request.get_workspace(), request.target),
    "dismiss-work": lambda request: dismiss_other_work(request.get_workspace(), request.target),
}
# These can take minutes and replace none of the student's files. The others run one at a time.
CONCURRENT_ACTIONS = ("check", "grade")
