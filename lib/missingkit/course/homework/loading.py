"""Loads a homework from assignments/ into serializable data that can be sent to a worker."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path

lazy from nbformat import NotebookNode

from missingkit.course.errors import CourseError
from missingkit.course.folder.source_files import (
    HIDDEN,
    is_hidden,
    list_candidate_notebooks,
    list_notebooks,
)
from missingkit.course.io.file_tree import Files, compute_digest
from missingkit.course.messages import suggest_choice
from missingkit.course.nbgrader_adapter.cells import get_grade_id, is_grade, is_solution, is_task
from missingkit.course.nbgrader_adapter.config import load_nbgrader_config
from missingkit.course.nbgrader_adapter.notebook_versions import (
    NotebookVersions,
    build_notebook_versions,
    serialize_notebook,
)
lazy from missingkit.course.checks import Question, load_questions
lazy from missingkit.course.homework.allowlist import (
    DECLARATION_FILE,
    Selection,
    match_declared,
    read_declaration,
    select_files,
)
lazy from missingkit.course.homework.generated import add_check_cells, build_selfchecks
lazy from missingkit.course.homework.references import Document


@dataclass(frozen=True)
class GradedCell:
    """A graded cell. ``cell`` is its name in the gradebook."""

    notebook: str
    cell: str
    id: str
    title: str
    lecture: str
    points: float
    manual: bool
    answers: tuple[str, ...]  # the cells that can hold a grader's comment on it


@dataclass(frozen=True)
class Homework:
    name: str
    notebooks: dict[str, NotebookVersions]  # by file name without .ipynb
    files: Files  # available during grading; students receive those that are not withheld
    editable: tuple[str, ...]  # those of the files that a student may replace
    checks: bytes
    fingerprint: str  # changes whenever a score could
    withheld: dict[str, str]  # each file that students do not get, with the reason

    @property
    def questions(self) -> dict[str, Question]:
        return _load_questions(self.checks, f"assignments/{self.name}/checks.py")

    @cached_property
    def graded_cells(self) -> list[GradedCell]:
        parts = []
        for notebook, versions in self.notebooks.items():
            heading, answers = "", []
            for cell in versions.released.cells:
                if cell.cell_type == "markdown":
                    heading = [heading, *re.findall(r"^#+ +(.+)", cell.source, re.M)][-1]
                if is_solution(cell) or is_task(cell):
                    answers.append(get_grade_id(cell))
                if is_grade(cell) or is_task(cell):
                    parts.append(self._build_part(notebook, cell, heading, tuple(answers)))
                    answers = []
        return parts

    @property
    def languages(self) -> dict[str, str]:
        """The language of each notebook's kernel, by notebook name."""
        kernels = {n: v.solved.metadata.get("kernelspec", {}) for n, v in self.notebooks.items()}
        return {name: kernel.get("language", "python") for name, kernel in kernels.items()}

    @property
    def imports(self) -> tuple[str, ...]:
        """The modules that its kernels import."""
        cells = (cell for versions in self.notebooks.values() for cell in versions.solved.cells)
        code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
        modules = re.findall(r"^(?:import|from) ([\w.]+)", code, re.M)
        modules += map(".".join, re.findall(r"^from ([\w.]+) import (\w+)", code, re.M))
        if b".stan(" in self.checks:
            modules.append("missingkit.course.checks.stan_runner")
        return tuple(dict.fromkeys(modules))

    def find_question(self, cell: NotebookNode) -> Question | None:
        """Return the question whose check cell is ``cell``, or None."""
        name = get_grade_id(cell)
        return self.questions.get(name.removesuffix("-check")) if name.endswith("-check") else None

    def _build_part(
        self, notebook: str, cell: NotebookNode, heading: str, answers: tuple[str, ...]
    ) -> GradedCell:
        name, points = get_grade_id(cell), float(cell.metadata.nbgrader.points)
        if question := self.find_question(cell):
            details = question.id, question.title, question.lecture
            return GradedCell(notebook, name, *details, points, False, answers)
        manual = is_solution(cell) or is_task(cell) or cell.cell_type != "code"
        title = re.sub(r"^\d+\.\s+|\s*\([\d.]+ (point|mark)s?\b.*\)\s*$", "", heading)
        return GradedCell(
            notebook, name, name, title if manual and title else name, "", points, manual, answers
        )


def load_homework(source: Path) -> Homework:
    """Load the homework in ``source``. Reject one that could leak an answer or be misgraded."""
    source = source.resolve()
    config = load_nbgrader_config(source.parent.parent)
    paths = {path.relative_to(source): path for path in sorted(source.rglob("*")) if path.is_file()}
    visible_paths = {name.as_posix(): path for name, path in paths.items() if not is_hidden(name)}
    all_notebooks = {
        path.stem: build_notebook_versions(path, config)
        for path in list_candidate_notebooks(source)
    }
    notebooks = {path.stem: all_notebooks[path.stem] for path in list_notebooks(source)}
    if not notebooks:
        raise CourseError(f"There is no notebook in {source}.")
    files = {
        name: path.read_bytes() for name, path in visible_paths.items() if path.suffix != ".ipynb"
    }
    checks = (source / "checks.py").read_bytes() if Path("checks.py") in paths else b""
    cells = {name: _serialize_cells(versions) for name, versions in all_notebooks.items()}
    # A stored format: it covers withheld files too, and changing it makes graded work ungraded.
    fingerprint = compute_digest(files | cells | {"checks.py": checks})

    questions = _load_questions(checks, f"assignments/{source.name}/checks.py")
    add_check_cells(list(notebooks.values()), questions)
    if any(question.selfchecks for question in questions.values()):
        files["selfchecks.py"] = build_selfchecks(
            checks, questions, files.get("selfchecks.py", b"")
        )
    for name in all_notebooks.keys() - notebooks.keys():
        files[f"{name}.ipynb"] = serialize_notebook(all_notebooks[name].released)
    editable = list(config.Autograde.get("exclude_overwriting", {}).get(source.name, ()))
    selection = _select_files(source, files, notebooks, checks, editable)
    unlisted = {name.as_posix() for name in paths if not _is_cache(name)} - files.keys()
    unlisted -= {f"{name}.ipynb" for name in notebooks}
    withheld = selection.withheld | dict.fromkeys(unlisted, "never released")
    available = selection.released | selection.grading_only
    files = {name: content for name, content in files.items() if name in available}
    homework = Homework(
        source.name, notebooks, files, tuple(editable), checks, fingerprint, withheld
    )
    _check_questions(homework)
    _ = homework.graded_cells  # so that a cached copy has them, and need not run checks.py
    return homework


def _serialize_cells(versions: NotebookVersions) -> bytes:
    pairs = zip(versions.solved.cells, versions.grader.cells, strict=True)
    rows = [(get_grade_id(a), a.source, b.source, b.metadata.get("nbgrader")) for a, b in pairs]
    return ascii(rows).encode()


def _is_cache(path: Path) -> bool:
    return any(part.startswith(".") or part == "__pycache__" for part in path.parts)


@lru_cache(maxsize=16)
def _load_questions(source: bytes, filename: str) -> dict[str, Question]:
    return load_questions(source, filename)


def _select_files(
    source: Path,
    files: Files,
    notebooks: dict[str, NotebookVersions],
    checks: bytes,
    editable: list[str],
) -> Selection:
    declaration = read_declaration(source)
    for pattern in declaration.include:
        if not match_declared([pattern], [*files, *(f"{name}.ipynb" for name in notebooks)]):
            raise CourseError(
                f"In {source / DECLARATION_FILE}, include has {pattern!r}, which matches no file "
                f"that can be released. These names never are: {', '.join(HIDDEN)}"
            )
    declaration = replace(declaration, include=("selfchecks.py", *editable, *declaration.include))
    public, solution, hidden_tests = [], [], []
    for versions in notebooks.values():
        public.append(Document.from_notebook(versions.released))
        answers: list[str] = []
        tests: list[str] = []
        for solved, released in zip(versions.solved.cells, versions.released.cells, strict=True):
            is_test = solved.source != released.source and not is_solution(solved)
            if solved.cell_type == "code":
                (tests if is_test else answers).append(solved.source)
        solution.append(Document(answers))
        hidden_tests.append(Document(answers + tests))  # tests use the names that answers assign
    hidden_tests.append(Document.from_file("checks.py", checks))
    return select_files(files, declaration, public, solution, hidden_tests, list(notebooks))


def _check_questions(homework: Homework) -> None:
    """Raise `CourseError` unless the notebook, checks.py and selfchecks.py agree."""
    prefix = f"In assignments/{homework.name},"
    cells = [cell for versions in homework.notebooks.values() for cell in versions.released.cells]
    for cell in filter(is_grade, cells):
        if cell.source.startswith("selfcheck(") and not homework.find_question(cell):
            raise CourseError(
                f"{prefix} checks.py has no question for cell {get_grade_id(cell)!r}."
            )
    if not homework.questions:
        return
    selfcheck_questions = _load_questions(homework.files.get("selfchecks.py", b""), "selfchecks.py")
    for name, question in homework.questions.items():
        answers = [c for c in cells if get_grade_id(c) == name and is_solution(c)]
        checks = [c for c in cells if get_grade_id(c) == f"{name}-check" and is_grade(c)]
        if not answers:
            advice = suggest_choice(name, [get_grade_id(c) for c in cells if is_solution(c)])
            raise CourseError(
                f"{prefix} question {name!r} has no answer cell with that id.{advice}"
            )
        if len(answers) != 1 or len(checks) != 1:
            raise CourseError(
                f"{prefix} question {name!r} needs one answer cell {name!r} and one test cell "
                f"'{name}-check', but has {len(answers)} and {len(checks)}."
            )
        points = float(checks[0].metadata.nbgrader.points)
        if abs(points - question.points) > 1e-9:
            raise CourseError(
                f"{prefix} cell '{name}-check' is worth {points:g} points, "
                f"but its checks add up to {question.points:g}."
            )
        if name not in selfcheck_questions:
            raise CourseError(
                f"{prefix} selfchecks.py has no question {name!r}, and checks.py has no "
                "self-check for it."
            )
