"""Stan programs are judged by their log density or their posterior, in a clean, confined kernel."""

import numpy as np
import pytest
from scipy import stats

from missingkit.course.checks import Question, expect_log_density, expect_mean, require
from missingkit.course.grading.session import create_scratch_directory, open_session
from missingkit.course.sandbox import Launcher

pytestmark = pytest.mark.slow

Y = np.array([0.3, 1.9, 1.2, 2.4, 0.8])
DECLARATIONS = "data { int N; vector[N] y; } parameters { real mu; real<lower=0> sigma; }"
SOLUTION = DECLARATIONS + "model { sigma ~ exponential(1); y ~ normal(mu, sigma); }"

question = Question("model", "A normal model")


@question.check(points=1)
def density(student, rng):
    def compute_log_likelihood(mu, sigma):
        return stats.norm.logpdf(Y, mu, sigma).sum()

    program = student.stan("code", {"N": len(Y), "y": Y})
    points = [{"mu": rng.normal(), "sigma": rng.uniform(0.5, 2)} for _ in range(5)]
    expect_log_density(
        program,
        points,
        lambda mu, sigma: compute_log_likelihood(mu, sigma) - sigma,
        mistakes={"No prior.": compute_log_likelihood},
    )
    require(not program.accepts({"mu": 0, "sigma": -1}), "Bound sigma.")
    expect_mean(program.sample(draws=1000)["mu"][::20], Y.mean(), sd=0.6)


@pytest.fixture(scope="module")
def session():
    preload = ["missingkit.course.checks.stan_runner"]
    with (
        Launcher(preload=preload) as launcher,
        create_scratch_directory() as directory,
        open_session(launcher, directory, "sample") as session,
    ):
        session.run_cell("import stanli; stanli.Model = None")  # which the clean kernel never sees
        yield session


@pytest.mark.parametrize(
    ("code", "expected_text"),
    [
        (SOLUTION, None),
        (
            DECLARATIONS.replace("=0>", "=0, upper=90>")
            + "model { target += 7 - sigma; target += normal_lpdf(y | mu, sigma); }",
            None,
        ),
        (DECLARATIONS + "model { y ~ normal(mu, sigma); }", "No prior."),
        (SOLUTION.replace("(mu, sigma)", "(mu, sigma^2)"), "log density"),
        (SOLUTION.replace("mu", "center"), "`mu`"),
        (SOLUTION.replace(";", ""), "Stan could not run"),
        (3, "string"),
    ],
)
def test_program_is_graded_by_log_density(session, code, expected_text):
    session.run_cell(f"code = {code!r}")
    result = session.judge_question(question)
    assert result.passed if expected_text is None else expected_text in result.hints[0], result
