"""Run a Stan program on either engine: the stanli interpreter, or CmdStan."""

import io
import logging
import tempfile
import threading
from collections.abc import Mapping
from contextlib import nullcontext, redirect_stdout
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import stanli
lazy from cmdstanpy.utils import get_logger

from missingkit._utils.messages import check_choice
from missingkit._utils.progress import track_progress
from missingkit._utils.resources import ROOT
from missingkit.bayes.engines.laplace import LaplaceTuning, tune_by_laplace
from missingkit.bayes.engines.stan_data import check_shapes, convert_data
from missingkit.bayes.engines.stan_fit import StanFit
from missingkit.data.columns import check_count
lazy from missingkit.bayes.cmdstan import compiled  # defers cmdstanpy

type Seed = int | np.random.Generator | np.random.SeedSequence | None
type Arrays = Mapping[str, np.ndarray]

ENGINES = ("embedded", "cmdstan")
MAX_CHAINS = 100
MAX_ITERATIONS = 5_000_000  # warm-up and draws, over all chains and imputations
MIN_PROGRESS_CELLS = 10_000  # smaller data get no progress bar
REFRESH_ITERATIONS = 50
MIN_LAPLACE_ROWS = 1000
LAPLACE_WARMUP = 50  # the chains start in the posterior's bulk, and nothing is adapted
MIN_MOVE_RATE = 0.5  # a chain that moves less often has too long a step for its posterior


def stan_file(name: str) -> Path:
    """Return the path of a bundled Stan program.

    Parameters
    ----------
    name : {"missing_outcome", "linear", "glm", "random_intercept", "joint"}
        The program's name, with or without ``.stan``.

    Returns
    -------
    Path
        The source file.

    Examples
    --------
    >>> import missingkit as mk
    >>> mk.stan_file("linear").name
    'linear.stan'
    """
    paths = {path.stem: path for path in sorted((ROOT / "stan").glob("*.stan"))}
    check_choice("Stan program", name.removesuffix(".stan"), paths)
    return paths[name.removesuffix(".stan")]


def run_stan(
    program: str | Path,
    data: Mapping[str, Any],
    *,
    chains: int = 4,
    draws: int = 1000,
    warmup: int = 1000,
    adapt_delta: float = 0.8,
    metric: str = "diag_e",
    seed: Seed = None,
    engine: str = "embedded",
) -> StanFit:
    """Sample from a Stan program with the No-U-Turn sampler.

    Parameters
    ----------
    program : str or Path
        The source code, or the path of a ``.stan`` file.
    data : mapping of str to array_like
        The variables of the program's data block, with no missing values.
    chains : int, default 4
        Number of Markov chains.
    draws : int, default 1000
        Number of draws that each chain keeps.
    warmup : int, default 1000
        Number of warm-up iterations in each chain.
    adapt_delta : float, default 0.8
        Target acceptance probability. A higher value gives shorter steps and fewer divergences.
    metric : {"diag_e", "dense_e", "unit_e"}, default "diag_e"
        Structure of the mass matrix.
    seed : int or Generator, optional
        Seed for reproducible draws.
    engine : {"embedded", "cmdstan"}, default "embedded"
        The stanli interpreter, which needs no compiler, or CmdStan.

    Returns
    -------
    StanFit
        The draws of every parameter, transformed parameter and generated quantity.

    Examples
    --------
    >>> import missingkit as mk
    >>> program = "data { real y; } parameters { real mu; } model { y ~ normal(mu, 1); }"
    >>> mk.run_stan(program, {"y": 3.0}, seed=1)["mu"].shape
    (4000,)
    """
    is_path = isinstance(program, Path) or ("{" not in program and program.endswith(".stan"))
    code = Path(program).read_text("utf-8") if is_path else str(program)
    rng = np.random.default_rng(seed)
    sampler = Sampler(chains, draws, warmup, rng, engine, metric, adapt_delta)
    arrays = convert_data(data)
    if engine == "embedded":
        check_shapes(_translate_program(code), arrays)
    return sampler.sample_program(code, arrays)


@dataclass
class Sampler:
    """Validated sampler settings. Each run takes its Stan seed from ``rng``."""

    chains: int
    draws: int
    warmup: int
    rng: np.random.Generator
    engine: str = "embedded"
    metric: str = "diag_e"
    adapt_delta: float = 0.8
    run_count: int = 1  # the number of imputations, which counts toward MAX_ITERATIONS
    tuning: LaplaceTuning | None = None  # replaces adaptation

    def __post_init__(self) -> None:
        check_choice("engine", self.engine, ENGINES)
        if not 0 < self.adapt_delta < 1:
            raise ValueError(f"adapt_delta must lie between 0 and 1, not {self.adapt_delta!r}.")
        check_count("chains", self.chains, 1, MAX_CHAINS)
        check_count("draws", self.draws, 4, MAX_ITERATIONS)
        check_count("warmup", self.warmup, 1, MAX_ITERATIONS)
        self.chains, self.draws, self.warmup = int(self.chains), int(self.draws), int(self.warmup)
        name = ("imputations x " if self.run_count > 1 else "") + "chains x (warmup + draws)"
        total = self.run_count * self.chains * (self.warmup + self.draws)
        check_count(name, total, 1, MAX_ITERATIONS)

    def sample_with_retry(self, name: str, data: Mapping[str, Any], row_count: int = 0) -> StanFit:
        """Run the bundled program ``name``, with more cautious settings after each failure.

        Pass the ``row_count`` that a gradient reads if the posterior tends to a normal one.
        """
        code, arrays = stan_file(name).read_text("utf-8"), convert_data(data)
        model = _load_model(code, arrays) if row_count >= MIN_LAPLACE_ROWS else None
        if model and (tuning := tune_by_laplace(model, self.chains, self.rng)):
            warmup = min(self.warmup, LAPLACE_WARMUP)
            tuned = replace(self, warmup=warmup, metric="dense_e", tuning=tuning)
            fit = tuned.sample_program(code, arrays)
            has_moved = np.diff(fit.by_chain("u"), axis=1).any(axis=2)
            if not fit.divergences and has_moved.mean(axis=1).min() >= MIN_MOVE_RATE:
                return fit
        fit = self.sample_program(code, arrays)
        if fit.divergences:
            return replace(self, adapt_delta=0.99).sample_program(code, arrays)
        return fit

    def sample_program(self, code: str, data: Arrays) -> StanFit:
        """Run the program ``code`` once."""
        show_progress = sum(array.size for array in data.values()) > MIN_PROGRESS_CELLS
        sample = self._sample_embedded if self.engine == "embedded" else self._sample_cmdstan
        return sample(code, data, int(self.rng.integers(2**31)), show_progress)

    def _sample_embedded(self, code: str, data: Arrays, seed: int, show_progress: bool) -> StanFit:
        model = _load_model(code, data)
        options = self.tuning._asdict() | {"adapt_engaged": False} if self.tuning else {}
        show_progress &= threading.current_thread() is threading.main_thread()
        line_count = self.chains * (self.warmup + self.draws) // REFRESH_ITERATIONS
        with redirect_stdout(_ProgressStream(line_count)) if show_progress else nullcontext():
            fit = model.sample(
                chains=self.chains,
                samples=self.draws,
                warmup=self.warmup,
                delta=self.adapt_delta,
                metric=self.metric,
                seed=seed,
                refresh=REFRESH_ITERATIONS if show_progress else 0,
                **options,
            )
        diverging = fit["divergent__"].reshape(self.chains, self.draws) > 0
        return StanFit({name: fit.draws(name) for name in fit.variables}, diverging, self.warmup)

    def _sample_cmdstan(self, code: str, data: Arrays, seed: int, show_progress: bool) -> StanFit:
        options: dict[str, Any] = {}
        if self.tuning:  # the bundled programs' parameters are u, then v
            size = data["rotation"].shape[1]
            inits = [{"u": point[:size], "v": point[size:]} for point in self.tuning.inits]
            options = self.tuning._asdict() | {"inits": inits, "adapt_engaged": False}
        logger = get_logger()  # it logs every chain, and the summary already reports failures
        level = logger.level
        logger.setLevel(logging.ERROR)
        try:
            with tempfile.TemporaryDirectory() as output_directory:
                fit = compiled(code).sample(
                    data,
                    chains=self.chains,
                    iter_sampling=self.draws,
                    iter_warmup=self.warmup,
                    adapt_delta=None if self.tuning else self.adapt_delta,
                    metric=self.metric,
                    seed=seed,
                    sig_figs=15,
                    output_dir=output_directory,
                    show_progress=show_progress,
                    **options,
                )
                variables = fit.stan_variables()
        finally:
            logger.setLevel(level)
        variables = {k: np.stack(np.split(x, self.chains)) for k, x in variables.items() if x.size}
        return StanFit(variables, fit.method_variables()["divergent__"].T > 0, self.warmup)


def _load_model(code: str, data: Arrays) -> stanli.Model:
    try:
        return stanli.Model(mir=_translate_program(code), data=data)
    except RuntimeError as error:
        raise ValueError(f"Stan cannot load the program with these data:\n{error}") from None


@lru_cache(maxsize=32)
def _translate_program(code: str) -> str:
    try:
        return stanli.stan_to_mir(code)
    except RuntimeError as error:
        raise ValueError(f"The Stan program does not compile:\n{error}") from None


class _ProgressStream(io.StringIO):
    """A replacement for stdout that converts stanli's progress lines to one progress bar."""

    def __init__(self, line_count: int) -> None:
        super().__init__()
        self.steps = iter(track_progress(range(line_count), "Sampling"))

    def write(self, text: str) -> int:
        if "Iteration" in text:
            next(self.steps, None)
        return len(text)
