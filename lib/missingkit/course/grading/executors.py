"""Score submissions in parallel, in local threads or on the workers of a Dask cluster."""

import atexit
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from joblib import cpu_count

from missingkit.course.errors import CourseError
from missingkit.course.grading.scoring import ScoredSubmission, score_submission
from missingkit.course.grading.solution import Solution, SolutionError
from missingkit.course.homework.loading import Homework
from missingkit.course.sandbox import Launcher, Limits, confinement_status, create_launcher
from missingkit.course.submissions.reading import Submission

type Job = Callable[[Submission], ScoredSubmission]


@dataclass(frozen=True)
class LaunchOptions:
    """The options for starting kernels. ``confined=None`` confines them where that is supported."""

    confined: bool | None
    limits: Limits
    hidden_directory: Path
    preload: tuple[str, ...] = ()
    separate_user: bool = False

    def create_launcher(self) -> Launcher:
        """Create a launcher with these options."""
        is_unavailable = self.confined is None and not confinement_status().available
        return create_launcher(
            False if is_unavailable else self.confined,
            limits=self.limits,
            hide=[self.hidden_directory],
            preload=self.preload,
            separate_user=self.separate_user,
        )


@dataclass(frozen=True)
class WorkerPool:
    """An executor, and the ``job`` that scores one submission on it."""

    executor: Executor
    job: Job
    worker_count: int

    def score_all(
        self, submissions: Iterable[Submission]
    ) -> Iterator[tuple[str, Future[ScoredSubmission]]]:
        """Yield each student id and finished job. Read-ahead is bounded, to limit memory use."""
        running: dict[Future[ScoredSubmission], str] = {}

        def pop_finished() -> Iterator[tuple[str, Future[ScoredSubmission]]]:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future

        for submission in submissions:
            running[self.executor.submit(self.job, submission)] = submission.student
            if len(running) >= 2 * self.worker_count:
                yield from pop_finished()
        while running:
            yield from pop_finished()


@contextmanager
def open_local_pool(
    homework: Homework, options: LaunchOptions, jobs: int | None
) -> Iterator[WorkerPool]:
    """Verify the solution, then yield a pool of ``jobs`` threads, each driving one kernel."""
    worker_count = jobs or cpu_count()
    pool = ThreadPoolExecutor(worker_count)
    try:
        with (
            options.create_launcher() as launcher,
            closing(Solution(homework, launcher)) as solution,
        ):
            solution.verify_scores()
            yield WorkerPool(
                pool, partial(score_submission, homework, solution=solution), worker_count
            )
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def open_dask_pool(
    homework: Homework, options: LaunchOptions, address: str
) -> Iterator[WorkerPool]:
    """Yield a pool on the scheduler at ``address``. Tasks carry their files, so Dask can retry."""
    try:
        from distributed import Client
    except ImportError:
        raise CourseError("--scheduler needs Dask: install missingkit[dask].") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise CourseError(f"No Dask scheduler responds at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=60)
        except TimeoutError:
            raise CourseError(f"The Dask scheduler at {address} has no workers.") from None
        run_id = uuid.uuid4().hex
        job = partial(_score_on_worker, run_id, homework, options)
        try:
            yield WorkerPool(client.get_executor(pure=False), job, sum(client.nthreads().values()))
        finally:
            with suppress(OSError):
                client.run(_close_solution, run_id, on_error="ignore")


_verification_lock = threading.Lock()
_solutions: dict[str, Solution | SolutionError] = {}  # by run id, on a Dask worker


def _score_on_worker(
    run_id: str, homework: Homework, options: LaunchOptions, submission: Submission
) -> ScoredSubmission:
    """Score ``submission``. Each worker verifies the solution before its first task of a run."""
    with _verification_lock:
        if run_id not in _solutions:
            solution = Solution(homework, _get_worker_launcher(options))
            try:
                solution.verify_scores()
                _solutions[run_id] = solution
            except SolutionError as error:
                _solutions[run_id] = error
        verified = _solutions[run_id]
    if isinstance(verified, SolutionError):
        raise SolutionError(str(verified))
    return score_submission(homework, submission, verified)


def _close_solution(run_id: str) -> None:
    if isinstance(solution := _solutions.pop(run_id, None), Solution):
        solution.close()


@cache
def _get_worker_launcher(options: LaunchOptions) -> Launcher:
    """Return a launcher that is shared for the lifetime of this Dask worker."""
    launcher = options.create_launcher()
    atexit.register(launcher.close)
    return launcher
