"""Generates the check cells and self-checks that a homework's author need not write."""

import ast
import builtins
import copy
import re
import symtable
from collections.abc import Iterator, Mapping, Sequence

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from missingkit.course.checks import Question, load_questions
from missingkit.course.errors import CourseError
from missingkit.course.nbgrader_adapter.cells import compute_checksum, get_grade_id, is_solution
from missingkit.course.nbgrader_adapter.notebook_versions import NotebookVersions

SELFCHECK_IMPORT = "from missingkit.course.selfcheck import selfcheck"
PUBLISHED_SETTINGS = ("id", "title", "lecture", "bans", "seconds", "form_only")


def add_check_cells(
    notebooks: Sequence[NotebookVersions], questions: Mapping[str, Question]
) -> None:
    """Insert a check cell after the answer cell of each of ``questions`` that has none."""
    grade_ids = {get_grade_id(cell) for versions in notebooks for cell in versions.solved.cells}
    for versions in notebooks:
        cells = versions.solved.cells
        for cell in list(filter(is_solution, cells)):
            name = get_grade_id(cell)
            if name not in questions or f"{name}-check" in grade_ids:
                continue
            earlier = "\n".join(c.source for c in cells[: cells.index(cell)] if not is_solution(c))
            if not re.search(r"^from missingkit\.course\.selfcheck import", earlier, re.M):
                _insert_cell(versions, cells.index(cell), "selfcheck-import", SELFCHECK_IMPORT)
            source, points = f'selfcheck("{name}")', questions[name].points
            _insert_cell(versions, cells.index(cell) + 1, f"{name}-check", source, points)


def _insert_cell(
    versions: NotebookVersions, index: int, grade_id: str, source: str, points: float | None = None
) -> None:
    """Insert a read-only cell, or with ``points`` a test cell, as nbgrader would release it."""
    cell = new_code_cell(source, id=grade_id[:64])
    if versions.solved.nbformat_minor < 5:
        del cell["id"]
    cell.metadata.update(deletable=False, editable=False)
    cell.metadata.nbgrader = NotebookNode(
        cell_type="code",
        grade=points is not None,
        grade_id=grade_id,
        locked=True,
        schema_version=3,
        solution=False,
        task=False,
        **({} if points is None else {"points": points}),
    )
    cell.metadata.nbgrader.checksum = compute_checksum(cell)
    for notebook in (versions.solved, versions.grader, versions.released):
        notebook.cells.insert(index, copy.deepcopy(cell))


def build_selfchecks(checks: bytes, questions: Mapping[str, Question], existing: bytes) -> bytes:
    """Return the ``existing`` selfchecks.py, followed by the self-checks defined in ``checks``."""
    statements = ast.parse(checks).body
    functions = {
        node.decorator_list[0].lineno: node
        for node in statements
        if isinstance(node, ast.FunctionDef) and node.decorator_list
    }
    existing_ids = load_questions(existing, "selfchecks.py")
    definitions, blocks = ["from missingkit.course.checks import Question"], []
    for question in (question for question in questions.values() if question.selfchecks):
        if question.id in existing_ids:
            raise CourseError(
                f"Question {question.id!r} has self-checks in both checks.py and selfchecks.py. "
                "Keep them in one file."
            )
        variable = re.sub(r"\W", "_", f"question_{question.id}")
        values = {name: getattr(question, name) for name in PUBLISHED_SETTINGS}
        settings = (f"{name}={value!r}" for name, value in values.items() if value)
        blocks.append(f"{variable} = Question({', '.join(settings)})")
        for function in question.selfchecks:
            node = copy.copy(functions.get(function.__code__.co_firstlineno))
            if node is None or node.name != function.__name__:
                raise CourseError(
                    f"Define the self-check {function.__name__} at the top level of checks.py, "
                    "with its decorator."
                )
            node.decorator_list = []
            source = ast.unparse(node)
            names = set(_find_global_names(symtable.symtable(source, "checks.py", "exec")))
            for name in sorted(names - {node.name}):
                definitions += _publish_name(name, statements, node.name)
            blocks.append(f"@{variable}.check()\n{source}")
    definitions.sort(key=lambda line: not line.startswith(("import ", "from ")))
    text = "\n\n\n".join(["\n".join(dict.fromkeys(definitions)), *blocks]) + "\n"
    if shadowed := _find_shadowed_names(existing, text):
        raise CourseError(
            f"checks.py and selfchecks.py define {min(shadowed)!r} differently, and a self-check "
            "in checks.py uses it. Rename one of them."
        )
    return existing + (b"\n\n" if existing else b"") + text.encode()


def _find_global_names(table: symtable.SymbolTable) -> Iterator[str]:
    yield from (s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced())
    for child in table.get_children():
        yield from _find_global_names(child)


def _list_bindings(statements: Sequence[ast.stmt]) -> Iterator[tuple[str, ast.stmt]]:
    """Yield each name that ``statements`` bind, with its statement. An import is split by name."""
    for node in statements:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                yield alias.asname or alias.name.split(".")[0], copy.replace(node, names=[alias])
        elif isinstance(node, ast.FunctionDef | ast.ClassDef):
            yield node.name, node
        else:
            names = (each for each in ast.walk(node) if isinstance(each, ast.Name))
            yield from ((each.id, node) for each in names if isinstance(each.ctx, ast.Store))


def _publish_name(name: str, statements: Sequence[ast.stmt], function_name: str) -> list[str]:
    """Return the source that defines ``name``. Refuse any that could hold a reference solution."""
    nodes = [node for bound, node in _list_bindings(statements) if bound == name]
    if (nodes or hasattr(builtins, name)) and all(map(_is_publishable, nodes)):
        return list(map(ast.unparse, nodes))
    raise CourseError(
        f"In checks.py, the self-check {function_name} uses {name!r}. Students can read a "
        "self-check, so it may use only imports and literal constants from outside its body."
    )


def _is_publishable(node: ast.stmt) -> bool:
    match node:
        case ast.Import() | ast.ImportFrom():
            return True
        case ast.Assign(targets=[ast.Name()], value=value):
            return not any(isinstance(each, ast.Name) for each in ast.walk(value))
    return False


def _find_shadowed_names(existing: bytes, generated: str) -> set[str]:
    """Return the imports and constants of ``generated`` that would change ``existing``."""
    bindings = _list_bindings(ast.parse(existing).body)
    defined = {name: ast.unparse(node) for name, node in bindings}
    return {
        name
        for name, node in _list_bindings(ast.parse(generated).body)
        if isinstance(node, ast.Assign) and defined.get(name) not in (None, ast.unparse(node))
    }
