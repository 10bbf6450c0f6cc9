"""Runs a student's Stan program, in a kernel that holds none of the student's Python."""

from functools import lru_cache
from typing import Any

import numpy as np
import stanli

type Point = dict[str, Any]

_translate_to_mir = lru_cache(maxsize=8)(stanli.stan_to_mir)


def count_parameters(code: str, data: Point) -> dict[str, int]:
    """Compile the program, and count the values in each parameter."""
    names = [name.partition("[")[0] for name in _build_model(code, data).constrained_names]
    return {name: names.count(name) for name in names}


def has_finite_density(code: str, data: Point, point: Point) -> bool:
    model = _build_model(code, data)
    try:
        return bool(np.isfinite(model.log_prob_grad(model.unconstrain(point))[0]))
    except ValueError, RuntimeError:
        return False


def check_bounds(code: str, data: Point, points: list[Point]) -> list[bool]:
    """Return whether each point satisfies the declarations. The density is not evaluated."""
    model = _build_model(code, data)

    def is_within_bounds(point: Point) -> bool:
        try:
            model.unconstrain(point)
        except ValueError:
            return False
        return True

    return [is_within_bounds(point) for point in points]


def compute_log_density(code: str, data: Point, points: list[Point]) -> np.ndarray:
    """Return the log density of the constrained parameters x, up to a constant.

    Stan computes that of the unconstrained parameters u, so log |du/dx| is added.
    """
    model = _build_model(code, data)
    log_densities = [model.log_prob_grad(model.unconstrain(point))[0] for point in points]
    return np.add(log_densities, [_compute_log_jacobian(model, point) for point in points])


def sample_posterior(code: str, data: Point, **options: int) -> dict[str, np.ndarray]:
    fit = _build_model(code, data).sample(refresh=0, parallel_chains=1, **options)
    return {name: fit[name] for name in fit.variables}


def _build_model(code: str, data: Point) -> stanli.Model:
    return stanli.Model(mir=_translate_to_mir(code), data=data)


def _compute_log_jacobian(model: stanli.Model, point: Point) -> float:
    """Return log |du/dx| at ``point``, by central differences."""
    columns = []
    for name, value in point.items():
        x = np.asarray(value, dtype=float)
        for index in np.ndindex(x.shape):
            step = np.zeros_like(x)
            step[index] = 1e-6 * max(abs(float(x[index])), 1e-3)
            above, below = (model.unconstrain(point | {name: x + s}) for s in (step, -step))
            columns.append((above - below) / (2 * step[index]))
    return float(np.linalg.slogdet(np.array(columns))[1])
