"""Grade a class, or one notebook."""

from collections.abc import Collection
from contextlib import closing
from dataclasses import asdict, dataclass, field
from pathlib import Path

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.gradebook.overrides import Overrides
from missingkit.course.gradebook.results import build_question, build_result
from missingkit.course.gradebook.signatures import synchronize_gradebook
from missingkit.course.gradebook.usage import require_submissions
from missingkit.course.grading.graded_notebook import find_intact_students
from missingkit.course.homework.cache import load_cached_homework
from missingkit.course.homework.loading import Homework, load_homework
from missingkit.course.io.file_tree import write_files
from missingkit.course.marks import Result
from missingkit.course.nbgrader_adapter.database import (
    get_connection,
    lock_gradebook,
    open_database,
    open_gradebook,
)
from missingkit.course.nbgrader_adapter.registration import register_homework
from missingkit.course.nbgrader_adapter.scores import (
    read_gradings,
    write_automatic_scores,
    write_failures,
)
from missingkit.course.sandbox import Limits, confinement_status
from missingkit.course.settings import load_settings
from missingkit.course.submissions.reading import (
    Submission,
    read_notebook_submission,
    read_submission,
)
lazy from missingkit._utils.progress import track_progress
lazy from missingkit.course.grading.executors import (
    LaunchOptions,
    WorkerPool,
    open_dask_pool,
    open_local_pool,
)
lazy from missingkit.course.grading.solution import Solution, SolutionError
lazy from missingkit.course.sandbox import PRELOAD, create_launcher


@dataclass
class GradingRun:
    """The student ids by outcome. ``failed`` maps each id to the grader's error message."""

    graded: list[str] = field(default_factory=list)
    unchanged: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    messages: list[str] = field(default_factory=list)  # about manual scores that were rescaled


def grade_homework(
    course: Course,
    homework: str,
    jobs: int | None = None,
    scheduler: str | None = None,
    unconfined: bool = False,
    force: bool = False,
    students: Collection[str] | None = None,
) -> GradingRun:
    """Grade each submission that is new or changed, or whose homework has changed.

    Parameters
    ----------
    course : Course
        The course directory.
    homework : str
        The homework's name, such as ``"hw3"``.
    jobs : int, optional
        The number of submissions to run in parallel. Default: the number of cores.
    scheduler : str, optional
        The address of a Dask scheduler whose workers run the submissions.
    unconfined : bool, default False
        Whether to run students' code on a machine that cannot confine it.
    force : bool, default False
        Whether to grade unchanged submissions too.
    students : collection of str, optional
        The ids of the students to grade. Default: all who submitted.

    Returns
    -------
    GradingRun
        The outcome for each student. The scores are stored in the gradebook.
    """
    loaded, settings = load_cached_homework(course, homework), load_settings(course)
    _require_python(loaded)
    allow_unconfined = unconfined or settings.unconfined
    if not (allow_unconfined or scheduler):  # a Dask worker refuses for itself
        _require_confinement()
    submitted_students = require_submissions(course, homework)
    if unknown := sorted(set(students or ()) - set(submitted_students)):
        raise CourseError(f"There is no submission of {homework} from {', '.join(unknown)}.")

    messages = register_homework(course, loaded)
    with open_database(course) as database:
        gradings = read_gradings(database, homework)
    intact_students = find_intact_students(course, loaded)

    def is_current(student: str) -> bool:
        row, directory = gradings.get(student), course.get_autograded_directory(student, homework)
        if not row or (row.homework, row.limits) != (loaded.fingerprint, asdict(settings.limits)):
            return False
        submission = read_submission(course.get_submitted_directory(student, homework), student)
        if row.work != submission.fingerprint:
            return False
        write_files(directory, submission.receipts)  # the same work may have been resubmitted
        return student in intact_students

    run = GradingRun(messages=messages)
    pending = [student for student in submitted_students if students is None or student in students]
    run.unchanged = [] if force else list(filter(is_current, pending))
    if pending := sorted(set(pending) - set(run.unchanged)):
        preload = _select_preloads(loaded, len(pending))
        options = LaunchOptions(
            None if allow_unconfined else True, settings.limits, course.root, preload
        )
        pool_context = (
            open_dask_pool(loaded, options, scheduler)
            if scheduler
            else open_local_pool(loaded, options, jobs)
        )
        try:
            with pool_context as pool:
                run.failed = _grade_all(course, loaded, settings.limits, pool, pending)
        except SolutionError as error:
            run.failed = dict.fromkeys(pending, str(error))
            with open_database(course) as database:
                write_failures(database, homework, run.failed)
        find_intact_students(course, loaded)  # cache the result for `feedback` and the next run
    synchronize_gradebook(course, homework)
    run.graded = [student for student in pending if student not in run.failed]
    return run


def _grade_all(
    course: Course, homework: Homework, limits: Limits, pool: WorkerPool, students: list[str]
) -> dict[str, str]:
    """Grade ``students``, and store their scores. Return the cause of each failure, by student."""
    name, failures = homework.name, {}

    def read_current(student: str) -> Submission:
        return read_submission(course.get_submitted_directory(student, name), student)

    with open_gradebook(course, lock=False) as gradebook:
        finished_jobs = pool.score_all(map(read_current, students))
        for student, job in track_progress(finished_jobs, f"Grading {name}", len(students)):
            with lock_gradebook(course):
                if error := job.exception():
                    kind = "" if isinstance(error, CourseError) else f"{type(error).__name__}: "
                    failures[student] = f"{kind}{error}"
                    write_failures(get_connection(gradebook), name, {student: failures[student]})
                    gradebook.db.commit()
                elif (scored := job.result()).fingerprint != read_current(student).fingerprint:
                    # Another grader may by now have recorded the newer submission.
                    failures[student] = "The submission changed while it was being graded."
                else:
                    # The notebooks are written first. If the process dies before the commit, the
                    # submission is still ungraded, and the next run repeats both steps.
                    directory = course.get_autograded_directory(student, name)
                    write_files(directory, scored.files, only=True)
                    write_automatic_scores(
                        gradebook, name, homework.fingerprint, scored, asdict(limits)
                    )
    return failures


def verify_solution(homework: Homework, limits: Limits | None = None) -> None:
    """Raise `CourseError` unless the solution passes every check and self-check.

    It runs confined where that is possible. Nothing is written.
    """
    launcher = create_launcher(None, limits=limits, preload=())
    with launcher, closing(Solution(homework, launcher)) as solution:
        solution.verify_scores(self_checks=True)


def grade_notebook(
    course: Course, homework: str, path: Path, confined: bool | None = False, student: str = "you"
) -> Result:
    """Grade one notebook, with the files beside it. Nothing is written.

    ``confined=None`` confines it where that is possible.
    """
    path = Path(path)
    if not path.is_file():
        raise CourseError(f"There is no notebook at {path}.")
    return grade_submission(course, homework, read_notebook_submission(path, student), confined)


def grade_submission(
    course: Course,
    homework: str,
    submission: Submission,
    confined: bool | None,
    separate_user: bool = False,
) -> Result:
    """Verify the solution, then grade ``submission``. Nothing is written."""
    loaded, student = load_homework(course.require_homework(homework)), submission.student
    _require_python(loaded)
    settings, parts = load_settings(course), loaded.graded_cells
    overrides = Overrides(homework, parts, settings)
    options = LaunchOptions(confined, settings.limits, course.root, separate_user=separate_user)
    with open_local_pool(loaded, options, jobs=1) as pool:
        scored = pool.job(submission)
    scores = [scored.scores[part.notebook][part.cell] for part in parts]
    questions = [
        build_question(part, each.score or 0.0, each.score is None, each.hints)
        for part, each in zip(parts, scores, strict=True)
    ]
    questions = overrides.apply_to_questions(student, questions)
    return build_result(loaded.name, student, questions, flags=scored.flags)


def _require_python(homework: Homework) -> None:
    for name, language in homework.languages.items():
        if language != "python":
            raise CourseError(f"{name}.ipynb is in {language}, and only Python can be graded.")


def _select_preloads(homework: Homework, submission_count: int) -> tuple[str, ...]:
    """Return the modules to preload, which takes seconds and only pays for a large class."""
    if submission_count <= 2:
        return ()
    return homework.imports + (PRELOAD if submission_count > 20 else ())


def _require_confinement() -> None:
    status = confinement_status()
    if not status.available:
        raise CourseError(
            f"Students' code cannot be confined on this machine. {status.detail} To run it "
            "anyway, with your own permissions, pass --unconfined or set `unconfined = true` in "
            "course.toml."
        )
