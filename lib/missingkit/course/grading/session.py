"""One notebook's run in one kernel: its cells, and the questions judged between them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from missingkit.course.checks import Question
from missingkit.course.checks.judge import UNANSWERED, CheckResult, derive_seed, judge
from missingkit.course.sandbox import Kernel, Launcher, Notice


class KernelSession:
    """A student's kernel, with the errors and the time that its cells have accumulated."""

    def __init__(self, kernel: Kernel, start_kernel: Callable[[], Kernel], student: str) -> None:
        self.kernel, self.student = kernel, student
        self._start_kernel, self._kernels = start_kernel, [kernel]
        self.errors: dict[str, Any] = {}  # by the grade id of the cell that raised
        self.cell_seconds = 0.0  # excludes time spent waiting for a processor

    def get_clean_kernel(self) -> Kernel:
        """Return a second kernel that runs none of the student's Python, started on first use."""
        if len(self._kernels) == 1:
            self._kernels.append(self._start_kernel())
        return self._kernels[1]

    def list_notices(self) -> list[Notice]:
        """Return the sandbox's notices from both kernels."""
        return [notice for kernel in self._kernels for notice in kernel.notices]

    def has_crashed(self) -> bool:
        """Return True if either kernel has crashed."""
        return any(kernel.has_crashed for kernel in self._kernels)

    def run_cell(self, source: str, grade_id: str = "") -> Any:
        """Run the cell ``source`` and return its result. Store any error under ``grade_id``."""
        start_seconds = self.kernel.used_seconds
        result = self.kernel.run(source)
        self.cell_seconds += self.kernel.used_seconds - start_seconds
        if grade_id and result.error:
            self.errors[grade_id] = result.error
        return result

    def judge_question(self, question: Question, **options: bool) -> CheckResult:
        """Run the checks of ``question``. If its answer cell raised, the hint is that error."""
        result = judge(question, self.kernel, self.get_clean_kernel, self.student, **options)
        error = self.errors.get(question.id)
        if result.passed or error is None or "undefined" not in result.error_kinds:
            return result
        is_unanswered = getattr(error, "ename", "") == "NotImplementedError"
        hint = UNANSWERED if is_unanswered else f"Your answer cell did not run. {error}"
        return replace(result, hints=(hint,), error_kinds=result.error_kinds | {error.kind})


@contextmanager
def open_session(
    launcher: Launcher, work_directory: Path, student: str, subdirectory: str = "."
) -> Iterator[KernelSession]:
    """Start a kernel, seeded by ``student``, in ``subdirectory`` of ``work_directory``."""
    with ExitStack() as stack:

        def start_clean_kernel() -> Kernel:
            directory = stack.enter_context(create_scratch_directory())
            return stack.enter_context(launcher.start(directory))

        seed = derive_seed(student) % 2**32
        kernel = stack.enter_context(launcher.start(work_directory, seed, subdirectory))
        yield KernelSession(kernel, start_clean_kernel, student)


@contextmanager
def create_scratch_directory() -> Iterator[Path]:
    """Yield the resolved path of a temporary directory."""
    with TemporaryDirectory(prefix="missingkit-", ignore_cleanup_errors=True) as directory:
        yield Path(directory).resolve()
