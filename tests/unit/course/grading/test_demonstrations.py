import pytest
from nbformat.v4 import new_code_cell

from missingkit.course.grading.demonstrations import find_unused_demonstrations
from missingkit.course.submissions.rebuilding import RebuiltCell
from tests.support.grading_course import make_cell

TAGS = {"tags": ["demonstration"]}
ORIGINALS = [
    make_cell("answer", "def double(x): return 2 * x", solution=True),
    new_code_cell("import math as maths\nlow, high = double(1), double(2)", metadata=TAGS),
    new_code_cell("print(high)", metadata=TAGS),
]


def build_cells(originals=ORIGINALS):
    return [RebuiltCell("code", cell.source, slot) for slot, cell in enumerate(originals)]


def test_tagged_cells_are_skipped():
    cells = [RebuiltCell("markdown", "high"), *build_cells(), RebuiltCell("code", "print(1)")]
    assert find_unused_demonstrations(cells, ORIGINALS) == {2, 3}


@pytest.mark.parametrize("source", ["def double(x): return low * x", "%time maths.sqrt(2)"])
@pytest.mark.parametrize("slot", [0, None])
def test_nothing_is_skipped_if_other_code_uses_a_defined_name(source, slot):
    cells = [RebuiltCell("code", source, slot), *build_cells()[1:]]
    assert find_unused_demonstrations(cells, ORIGINALS) == set()


def test_edited_cell_is_run():
    cells = build_cells()
    cells[2].source = "def helper(): pass"
    assert find_unused_demonstrations(cells, ORIGINALS) == {1}


@pytest.mark.parametrize(
    "cell",
    [
        make_cell("answer", "value = 1", solution=True),
        make_cell("test", "assert True", points=1),
        new_code_cell("%time value = 1"),
    ],
)
def test_tag_is_ignored_on_scored_cell_or_ipython_syntax(cell):
    cell.metadata.update(TAGS)
    assert find_unused_demonstrations(build_cells([cell]), [cell]) == set()
