"""Select the submitted notebook to grade: one rule for collecting, grading and Gradescope."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from nbformat import NotebookNode

from missingkit.course.folder import Course
from missingkit.course.homework.cache import load_cached_homework
from missingkit.course.homework.loading import NotebookVersions
from missingkit.course.io.downloads import is_notebook
from missingkit.course.nbgrader_adapter.cells import get_grade_id
from missingkit.course.submissions import reading
from missingkit.course.submissions.rebuilding import RebuiltNotebook, rebuild_notebook


@dataclass(frozen=True)
class NotebookSelection:
    """The selected ``path``, which is empty if no notebook is usable, and the alternatives."""

    path: str
    candidates: dict[str, RebuiltNotebook]  # each usable notebook, by path
    rejections: list[str]  # why each other notebook is unusable


def select_notebook(
    notebooks: Mapping[str, NotebookVersions],
    name: str,
    files: Mapping[str, bytes],
    in_order: bool = False,
) -> NotebookSelection:
    """Select, among ``files``, the copy of ``notebooks[name]`` that has the most answers.

    The expected file name breaks ties. With ``in_order``, later ``files`` are newer, and the
    newest copy that has any answer is selected.
    """
    expected = f"{name}.ipynb"
    other_names = {f"{other}.ipynb" for other in notebooks} - {expected}
    candidates, rejections, ranks = {}, [], {}
    for index, path in enumerate(filter(is_notebook, files if in_order else sorted(files))):
        base_name = PurePosixPath(path).name
        if base_name in other_names:
            continue
        try:
            candidates[path] = rebuild_notebook(notebooks[name], reading.read_cells(files[path]))
        except reading.UnreadableNotebookError as error:
            rejections.append(f"{path} {error}.")
            continue
        count, has_name = candidates[path].answer_count, base_name.lower() == expected.lower()
        ranks[path] = count > 0, in_order * index, count, path == expected, has_name
    return NotebookSelection(max(ranks, key=ranks.__getitem__, default=""), candidates, rejections)


class NotebookSelector:
    """Applies `select_notebook` to the uploads for one ``homework`` of ``course``."""

    def __init__(self, course: Course, homework: str) -> None:
        self._course, self._homework = course, homework
        released = sorted(course.get_release_directory(homework).glob("*.ipynb"))
        self._is_released = bool(released)
        paths = released or course.list_notebooks(homework)
        self._cells = {path.stem: reading.read_cells_or_empty(path.read_bytes()) for path in paths}

    @cached_property
    def _versions(self) -> dict[str, NotebookVersions]:
        if not self._is_released:
            return load_cached_homework(self._course, self._homework).notebooks
        # Students answered the release, and the source may be in the middle of an edit.
        released = {name: NotebookNode(cells=cells) for name, cells in self._cells.items()}
        return {name: NotebookVersions(each, each, each) for name, each in released.items()}

    def count_shared_cells(self, content: bytes) -> int:
        """Return how many grade ids the notebook ``content`` shares with one of the homework's."""
        grade_ids = set(map(get_grade_id, reading.read_cells_or_empty(content))) - {""}
        shared = (grade_ids.intersection(map(get_grade_id, each)) for each in self._cells.values())
        return max(map(len, shared), default=0)

    def select_paths(self, files: Mapping[str, bytes], in_order: bool) -> dict[str, str]:
        """Map released file names to paths in ``files``, which must contain a notebook.

        An unusable notebook is returned if there is no other, so that grading reports the cause.
        """
        unused = {path: files[path] for path in filter(is_notebook, files)}
        default = {f"{next(iter(self._cells))}.ipynb": next(iter(unused))}
        if len(unused) == len(self._cells) == 1:
            return default
        selected = {}
        for name in self._cells:
            path = select_notebook(self._versions, name, unused, in_order).path or f"{name}.ipynb"
            if unused.pop(path, None) is not None:
                selected[f"{name}.ipynb"] = path
        return selected or default
