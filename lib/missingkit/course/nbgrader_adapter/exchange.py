"""Sends files through nbgrader's exchange, a directory that a class shares on a JupyterHub."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jupyter_core.paths import jupyter_config_path
from traitlets.config import Config
lazy from nbgrader.auth import Authenticator
lazy from nbgrader.coursedir import CourseDirectory
lazy from nbgrader.exchange import ExchangeError, ExchangeFactory

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.nbgrader_adapter.config import CONFIG as CONFIG
from missingkit.course.nbgrader_adapter.config import load_nbgrader_config
from missingkit.course.nbgrader_adapter.globs import escape_in_nbgrader_globs

# This names a submission's feedback, so that only its owner can find it.
SECRET_FILE = "submission_secret.txt"


@dataclass(frozen=True)
class Exchange:
    root: Path
    course_id: str
    config: Config

    def get_outbound_directory(self, homework: str) -> Path:
        return self.root / self.course_id / "outbound" / homework

    def send_homework(self, course: Course, homework: str) -> None:
        self.run_step("ReleaseAssignment", {"root": str(course.root)}, homework, force=True)

    def send_submission(self, directory: Path) -> None:
        """Submit ``directory``, whose name must be that of the homework."""
        self.run_step("Submit", {}, directory.name, assignment_dir=str(directory.parent))

    def send_feedback(self, course: Course, homework: str, students: list[str]) -> int:
        """Send feedback to the ``students`` who used the exchange, and return their count."""
        directories = {each: course.get_feedback_directory(each, homework) for each in students}
        recipients = [each for each in students if (directories[each] / SECRET_FILE).exists()]
        for student in recipients:
            escape_in_nbgrader_globs(directories[student])
            location = {"root": str(course.root), "student_id": student}
            self.run_step("ReleaseFeedback", location, homework)
        return len(recipients)

    def fetch_history(self, directory: Path) -> list[tuple[str, Path]]:
        """Fetch new feedback into a homework's ``directory``, as Assignment List would.

        Return the timestamp and the cached copy of each submission, oldest first.
        """
        submissions, options = [], {"assignment_dir": str(directory.parent)}
        with suppress(CourseError):  # the exchange is unreachable
            groups = self.run_step("List", {}, directory.name, cached=True, **options)
            submissions = [each for group in groups for each in group["submissions"]]
            notebooks = [notebook for each in submissions for notebook in each["notebooks"]]
            if any(
                each["feedback_updated"]
                or (each["has_exchange_feedback"] and not each["has_local_feedback"])
                for each in notebooks
            ):
                self.run_step("FetchFeedback", {}, directory.name, **options)
        return [(each["timestamp"], Path(each["path"])) for each in submissions]

    def run_step(self, name: str, location: dict[str, str], homework: str, **options: Any) -> Any:
        """Run nbgrader's exchange step ``name``, and return its result."""
        escape_in_nbgrader_globs(self.root)
        logger = logging.getLogger(__name__)
        logger.disabled = True  # nbgrader logs each error before raising it
        step = getattr(ExchangeFactory(config=self.config), name)(
            coursedir=CourseDirectory(config=self.config, assignment_id=homework, **location),
            authenticator=Authenticator(config=self.config),
            config=self.config,
            root=str(self.root),
            log=logger,
            **options,
        )
        try:
            return step.start()
        except (ExchangeError, RuntimeError) as error:
            raise CourseError(f"The exchange at {self.root} refused: {error}") from error


def find_shared_exchange(directory: Path) -> Exchange | None:
    """Return the exchange configured for ``directory``, or None if it is not outside it."""
    config = Config()
    for path in reversed([str(directory), *jupyter_config_path()]):  # in order of precedence
        config.merge(load_nbgrader_config(Path(path)))
    root = (directory / config.Exchange.get("root", ".")).resolve()
    course_id = config.CourseDirectory.get("course_id")
    if root.is_relative_to(directory) or not course_id:
        return None
    return Exchange(root, course_id, config)
