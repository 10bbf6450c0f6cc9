"""Assembles the students' files of a homework or of the lectures, and refuses any that leak."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.homework.allowlist import match_declared, read_declaration, select_files
from missingkit.course.homework.leaks import (
    MIN_LECTURE_LENGTH,
    Secret,
    find_cell_secrets,
    find_check_secrets,
    find_leaks,
    refuse_leaks,
)
from missingkit.course.homework.loading import Homework, load_nbgrader_config
from missingkit.course.homework.references import Document
from missingkit.course.io.file_tree import Files
from missingkit.course.nbgrader_adapter.notebook_versions import (
    NotebookVersions,
    build_notebook_versions,
    get_grade_id,
    serialize_notebook,
)


def build_student_files(homework: Homework, source: Path) -> Files:
    """Return the released notebooks and allowlisted files of the homework in ``source``."""
    files = {name: data for name, data in homework.files.items() if name not in homework.withheld}
    for name, versions in homework.notebooks.items():
        files[f"{name}.ipynb"] = serialize_notebook(versions.released)

    searched = _drop_allowed(files, source)
    cell_secrets = _find_notebook_secrets(homework.notebooks)
    check_secrets = find_check_secrets("checks.py", homework.checks)
    # A self-check may repeat one hidden check, but selfchecks.py may not repeat the whole file.
    selfchecks = {name: searched.pop(name) for name in ["selfchecks.py"] if name in searched}
    leaks = find_leaks(selfchecks, cell_secrets + check_secrets[:1])
    leaks |= find_leaks(searched, cell_secrets + check_secrets)
    refuse_leaks(leaks, f"assignments/{homework.name}")
    return files


def select_lecture_files(directory: Path, files: Files) -> tuple[Files, dict[str, str]]:
    """Split the ``files`` of ``directory`` into the allowlisted ones and the withheld names."""
    declaration = read_declaration(directory)
    excluded = match_declared(declaration.exclude, files)
    lectures = {name for name in files if name.endswith(".ipynb")} - excluded
    others = {name: content for name, content in files.items() if name not in lectures}
    documents = [Document.from_file(name, files[name]) for name in lectures]
    selection = select_files(others, declaration, documents)
    published = lectures | selection.released
    return {name: files[name] for name in files if name in published}, selection.withheld


def refuse_course_leaks(course: Course, directories: Mapping[Path, Files]) -> None:
    """Raise a `CourseError` if a file of one of ``directories`` has any homework's solution."""
    config, secrets = load_nbgrader_config(course.root), []
    for homework in course.list_homeworks():
        for path in course.list_notebooks(homework):
            with suppress(CourseError):  # a draft that does not load must not block the lectures
                secrets += _find_notebook_secrets(
                    {path.stem: build_notebook_versions(path, config)}
                )
        with suppress(FileNotFoundError, SyntaxError):
            source = (course.get_source_directory(homework) / "checks.py").read_bytes()
            secrets += find_check_secrets(f"{homework}/checks.py", source)
    for directory, files in directories.items():
        leaks = find_leaks(_drop_allowed(files, directory), secrets, MIN_LECTURE_LENGTH)
        refuse_leaks(leaks, directory.relative_to(course.root).as_posix())


def _drop_allowed(files: Files, directory: Path) -> Files:
    allowed = match_declared(read_declaration(directory).allow_solution_text, files)
    return {name: content for name, content in files.items() if name not in allowed}


def _find_notebook_secrets(notebooks: Mapping[str, NotebookVersions]) -> list[Secret]:
    secrets = []
    for name, versions in notebooks.items():
        cells: Iterable = zip(versions.solved.cells, versions.released.cells, strict=True)
        for solved, released in cells:
            origin = f"cell {get_grade_id(solved)!r} of {name}.ipynb"
            secrets += find_cell_secrets(origin, solved, released)
    return secrets
