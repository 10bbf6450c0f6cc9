"""Score one submission. No course file is accessed, so this can run on any machine."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath

from missingkit.course.errors import CourseError
from missingkit.course.grading.graded_notebook import build_graded_notebook
from missingkit.course.grading.images import attach_images
from missingkit.course.grading.runner import CellScore, NotebookRunner
from missingkit.course.grading.session import create_scratch_directory, open_session
from missingkit.course.grading.solution import Solution
from missingkit.course.homework.loading import Homework, NotebookVersions
from missingkit.course.io.file_tree import Files, write_files
from missingkit.course.io.text import remove_surrogates
from missingkit.course.submissions.helper_files import add_files, extract_files, resolve_references
from missingkit.course.submissions.notebook_selection import select_notebook
from missingkit.course.submissions.reading import Submission
from missingkit.course.submissions.rebuilding import RebuiltNotebook, build_blank_notebook

MAX_FILE_FLAGS = 10
MAX_REJECTIONS = 3  # unusable notebooks that are reported


@dataclass
class ScoredSubmission:
    """The result of scoring one submission, keyed by notebook name and then by grade id."""

    student: str
    fingerprint: str  # the submission's fingerprint
    signature: str
    files: Files  # for autograded/
    scores: dict[str, dict[str, CellScore]] = field(default_factory=dict)
    blank_ids: dict[str, set[str]] = field(default_factory=dict)
    flags: list[str] = field(default_factory=list)


def score_submission(
    homework: Homework, submission: Submission, solution: Solution
) -> ScoredSubmission:
    """Score ``submission``. Raise `CourseError` if a check or the machine may have cost a point."""
    student, receipts = submission.student, dict(submission.receipts)
    scored = ScoredSubmission(student, submission.fingerprint, submission.signature, receipts)
    for name, versions in homework.notebooks.items():
        rebuilt, path = _rebuild_selected_notebook(homework, name, submission)
        if path:
            files = _assemble_files(homework, submission, rebuilt, path)
            directory = str(PurePosixPath(path).parent)
            _attach_all_images(versions, rebuilt, files, directory)
            runner = _run_notebook(solution, name, rebuilt, files, directory, student)
        else:
            runner = NotebookRunner(homework, name, rebuilt, solution.launcher.limits)
        scores = scored.scores[name] = runner.compute_scores("" if path else rebuilt.flags[0])
        scored.blank_ids[name] = {
            runner.get_grade_id(cell) for cell in rebuilt.cells if cell.is_blank
        }
        flags = list(map(remove_surrogates, dict.fromkeys([*submission.flags, *runner.flags])))
        scored.flags += [flag for flag in flags if flag not in scored.flags]
        scored.files[f"{name}.ipynb"] = build_graded_notebook(
            versions, rebuilt.cells, runner.outputs, scores, flags
        )
    return scored


def _run_notebook(
    solution: Solution,
    name: str,
    rebuilt: RebuiltNotebook,
    files: Files,
    directory: str,
    student: str,
) -> NotebookRunner:
    """Run and judge a notebook, and confirm that the student caused each lost point."""
    for _ in range(2):  # a crash counts only if it recurs: another process can kill a kernel
        runner = NotebookRunner(solution.homework, name, rebuilt, solution.launcher.limits)
        with create_scratch_directory() as work_directory:
            write_files(work_directory, files)
            with open_session(solution.launcher, work_directory, student, directory) as session:
                runner.run_notebook(session)
        if not runner.has_lost_points():
            return runner
        if causes := [n.message for n in session.list_notices() if n.kind == "machine"]:
            raise CourseError(f"The machine failed while the notebook ran: {'; '.join(causes)}.")
        if not session.has_crashed():
            break
    for question, check_run in runner.list_failed_checks():
        solution.verify_failure(name, question, check_run)
    return runner


def _rebuild_selected_notebook(
    homework: Homework, name: str, submission: Submission
) -> tuple[RebuiltNotebook, str]:
    """Return the notebook to grade as ``name`` and its path, or a blank notebook and ""."""
    selection = select_notebook(homework.notebooks, name, submission.files)
    path, expected = selection.path, f"{name}.ipynb"
    rejections = selection.rejections[:MAX_REJECTIONS]
    if not path:
        reason = " ".join(rejections) or f"No notebook was handed in for {expected}."
        return build_blank_notebook(homework.notebooks[name], remove_surrogates(reason)), ""
    rebuilt = selection.candidates[path]
    if len(selection.candidates) > 1 or (path != expected and expected in submission.files):
        rebuilt.flags.insert(0, f"Of several notebooks, {path} has most answers and was graded.")
    rebuilt.flags += [f"{reason} It was not graded." for reason in rejections]
    return rebuilt, path


def _assemble_files(
    homework: Homework, submission: Submission, rebuilt: RebuiltNotebook, path: str
) -> Files:
    """Return the kernel's files, and flag each submitted file that is replaced or relocated."""
    directory = PurePosixPath(path).parent
    embedded, unusable = extract_files(submission.files[path])
    flags = [f"The embedded file {name[:80]} is unusable, and was left out." for name in unusable]
    submitted = {str(directory / name): content for name, content in embedded.items()}
    submitted |= submission.files
    del submitted[path]

    files = {
        str(directory / name): content
        for name, content in homework.files.items()
        if name not in homework.editable
    }
    sources = [cell.source for cell in rebuilt.cells if cell.cell_type == "code"]
    aliases = resolve_references(sources, submitted, str(directory))
    for name in add_files(files, submitted):
        if files.get(name) != submitted[name] and PurePosixPath(name).name != "selfchecks.py":
            flags.append(f"{name} differs from the homework's own file, which was used instead.")
    for target, name in aliases.items():
        if not add_files(files, {target: submitted[name]}):
            flags.append(f"{name} was used as {target}, which the notebook names.")
    add_files(files, {str(directory / name): content for name, content in homework.files.items()})
    add_files(files, {path: submission.files[path]})  # so that its directory exists
    rebuilt.flags += flags[:MAX_FILE_FLAGS]
    return files


def _attach_all_images(
    versions: NotebookVersions, rebuilt: RebuiltNotebook, files: Files, directory: str
) -> None:
    originals = versions.grader.cells
    for cell in rebuilt.cells:
        is_original = cell.slot is not None and cell.source == originals[cell.slot].source
        if cell.cell_type != "code" and (cell.attachments or not is_original):
            cell.source, cell.attachments, unavailable = attach_images(
                cell.source, cell.attachments, files, directory
            )
            rebuilt.flags += [
                f"The picture {image} cannot be shown: it was not handed in as an image file."
                for image in unavailable[:MAX_FILE_FLAGS]
            ]
