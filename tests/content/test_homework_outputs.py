"""The unscored cells of homeworks 4 to 6 run, and show what the answer keys say that they show."""

import matplotlib.pyplot as plt
import pytest

from missingkit._utils.resources import ROOT
from missingkit.course.grading.demonstrations import find_unused_demonstrations
from missingkit.course.homework.loading import load_homework
from missingkit.course.submissions.rebuilding import RebuiltCell


def load_versions(homework):
    return load_homework(ROOT / "assignments" / homework).notebooks[homework]


def run_solution(homework):
    variables = {}
    for cell in load_versions(homework).solved.cells:
        if cell.cell_type == "code" and not cell.source.startswith("selfcheck("):
            exec(cell.source, variables)
    plt.close("all")
    return variables


@pytest.mark.filterwarnings("ignore:.*converge")
def test_hw4_distant_donors_attenuate_and_chains_mix_slowly():
    variables = run_solution("hw4")
    rows = variables["rows"]
    assert rows["prediction"]["RMSE"] < rows["normal"]["RMSE"] < rows["far_donors"]["RMSE"]
    assert rows["far_donors"]["r with hip"] < rows["true values"]["r with hip"] / 2
    assert not variables["imp"].convergence().loc["weight", "converged"]


def test_hw5_waist_recovers_part_of_the_precision():
    variables = run_solution("hw5")
    fits = variables["weight_fits"]
    errors = {name: fit.summary().loc["height", "std_error"] for name, fit in fits.items()}
    posterior_sd = variables["waist_fit"]["beta"][:, 0].std()
    assert errors["all 507 weights"] < posterior_sd < errors["no waist"]


def test_hw5_demonstrations_are_skipped_in_grading():
    versions = load_versions("hw5")
    cells = [RebuiltCell(c.cell_type, c.source, i) for i, c in enumerate(versions.solved.cells)]
    sampling_indices = {i for i, cell in enumerate(cells) if "warmup=" in cell.source}
    assert set() < sampling_indices <= find_unused_demonstrations(cells, versions.grader.cells)


def test_hw6_figures_match_the_answer_key():
    variables = run_solution("hw6")
    completed, missing, treated, baseline = map(
        variables.get, ["completed", "missing", "treated", "baseline"]
    )
    before, after = (
        variables["analyze"](completed + delta * (missing & treated), treated, baseline)["estimate"]
        for delta in (0, 0.8)
    )
    assert ((missing & treated).sum(), treated.sum()) == (93, 413)
    assert before == pytest.approx(-0.38, abs=0.01)
    assert after - before == pytest.approx(variables["sensitivity"]["c"], abs=0.005)
