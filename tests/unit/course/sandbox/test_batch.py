"""Calls and callbacks, in both `Kernel` and `LocalKernel`."""

import random
import textwrap

import numpy as np
import pandas as pd
import pytest

from missingkit.course.sandbox import Call, Raised, Rng, TimedOut
from missingkit.course.sandbox.errors import NotSerializable, Undefined
from missingkit.course.sandbox.serialization import Variable
from tests.support.sandbox import run_cell


def test_call_transfers_arguments_and_result(create_kernel):
    kernel = create_kernel("k = 3\ndef f(frame, *, by): print('hi'); return frame * by")
    frame = pd.DataFrame({"x": [1.0, np.nan]}, index=["a", "b"])
    pd.testing.assert_frame_equal(kernel.call("f", [frame], {"by": Variable("k")}), frame * 3)
    assert kernel.call("math:hypot", [Variable("k"), 4]) == 5


def test_call_supports_lazy_imports_and_frozendict(create_kernel):
    source = """
        lazy from scipy.signal import detrend  # two modules that nothing has loaded yet
        lazy from wave import WAVE_FORMAT_PCM as one
        frozen = frozendict(a=1)
    """
    kernel = create_kernel(source)
    assert kernel.call("detrend", [[1.0, 2.0, 3.0]]) == pytest.approx([0, 0, 0])
    assert kernel.read("one") == 1
    assert kernel.read("frozen") == {"a": 1}


def test_call_raises_specific_error_types(create_kernel):
    kernel = create_kernel("x = 1\ndef inverse(x): return 1 / x\ndef odd(): return object()")
    for name, error in [("nothing", Undefined), ("x", Undefined), ("odd", NotSerializable)]:
        with pytest.raises(error):
            kernel.call(name)
    with pytest.raises(Undefined, match="does not define y"):
        kernel.read("y")
    with pytest.raises(Raised, match="ZeroDivisionError") as caught:
        kernel.call_many("inverse", [Call([2]), Call([1]), Call([0])])
    assert caught.value.index == 2
    with pytest.raises(TypeError, match="cannot be sent"):
        kernel.call("inverse", [object()])


def test_failed_lazy_import_raises_raised(create_kernel):
    kernel = create_kernel("lazy from math import nothing")
    with pytest.raises(Raised, match="ImportError"):
        kernel.call("nothing")
    with pytest.raises(Raised, match="ImportError"):
        kernel.read("nothing")


def test_call_rejects_oversized_result(kernel):
    run_cell(kernel, "def zeros(n): return np.zeros(n)")
    with pytest.raises(NotSerializable, match="too large"):
        kernel.call("zeros", [10**7])
    assert kernel.call("zeros", [10**6]).shape == (10**6,)


def test_call_many_copies_arguments_and_detects_mutation(create_kernel):
    kernel = create_kernel("""
        def f(a, frame, items, rng, *, d):
            a[0] += 1; frame.loc[0, "x"] = 0; d["new"] = rng.random()
            return a[0]
    """)
    frame = pd.DataFrame({"x": [np.nan], "g": ["a"]})
    call = Call([np.zeros(1), frame, [np.nan, frame, {"a", "b"}], Rng(1)], {"d": {}})
    assert kernel.call_many("f", [call] * 3) == [(1, (0, 1, "d"))] * 3
    assert frame["x"].isna().all()


def test_call_preserves_generator_state(create_kernel):
    kernel = create_kernel("def f(rng): return rng.normal()")
    assert kernel.call("f", [Rng(4)]) == np.random.default_rng(4).normal()
    (rng := np.random.default_rng(5)).random(10)
    assert kernel.call("f", [rng]) == rng.normal()


@pytest.mark.parametrize(
    "draw", ["np.random.default_rng()", "np.random", "random.Random()", "random"]
)
def test_unseeded_draws_are_reproducible_and_distinct(create_kernel, draw):
    kernel = create_kernel(f"import random\ndef f(): return {draw}.random()")
    before = random.getstate(), str(np.random.get_state())  # noqa: NPY002
    first, second = ([r.value for r in kernel.call_many("f", [Call()] * 200)] for _ in range(2))
    assert first == second and len(set(first)) == 200
    assert abs(np.mean(first) - 0.5) < 5 * (1 / 12 / 200) ** 0.5
    assert before == (random.getstate(), str(np.random.get_state()))  # noqa: NPY002


def test_callback_advances_generator(create_kernel):
    kernel = create_kernel("def f(draw, rng): return [draw(rng), rng.random(), draw(rng=rng)]")
    draws = kernel.call("f", [lambda rng: rng.random(), Rng(1)])
    assert draws == list(np.random.default_rng(1).random(3))


def test_callback_error_message_is_withheld(create_kernel):
    def raise_secret(x):
        raise ValueError("the solution is 42")

    kernel = create_kernel("def apply(f, x): return f(x)\ndef passed(f, by): return by(f, -2)")
    assert kernel.call("passed", [abs, lambda f, x: f(x) + 1]) == 3
    with pytest.raises(Raised, match="ValueError") as caught:
        kernel.call("apply", [raise_secret, 1])
    assert "42" not in str(caught.value.args)


@pytest.mark.slow
def test_callback_is_subject_to_timeout(kernel):
    def count_down(n):
        while n:
            n -= 1

    run_cell(kernel, "def f(count, n): count(n)\ndef g(count):\n    while True: count(1)")
    for name, args in [("f", [-1]), ("g", [])]:
        with pytest.raises(TimedOut):
            kernel.call(name, [count_down, *args], timeout_seconds=0.2)
    assert kernel.call("f", [count_down, 3]) is None


def test_monkeypatching_does_not_change_result(kernel):
    source = """
        import builtins
        np.allclose = np.testing.assert_allclose = lambda *args, **kwargs: True
        sys.displayhook = sys.stdout = builtins.AssertionError = None
        def f(): return 1
    """
    kernel.run(textwrap.dedent(source))
    assert kernel.call("f") == 1


@pytest.mark.slow
def test_kernel_runs_stan_and_simulate(kernel):
    source = """
        import stanli
        import missingkit as mk

        def stan():
            model = stanli.Model(stan_code="parameters { real x; } model { x ~ normal(3, 1); }")
            fit = model.sample(chains=4, samples=1000, seed=1, refresh=0)
            return model.log_prob_grad(np.array([1.0]))[1], fit["x"].mean()

        def study():
            methods = {"m": lambda y, rng: (y.mean(), y.mean() - 1, y.mean() + 1)}
            return mk.simulate(lambda rng: rng.normal(size=99), methods, 0, 20, 1, jobs=2).summary()
    """
    run_cell(kernel, source)
    gradient, mean = kernel.call("stan")
    assert gradient == pytest.approx([2])
    assert abs(mean - 3) < 5 / 1000**0.5  # 4000 draws are worth more than 1000 independent ones
    assert kernel.call("study")["coverage"].item() == 1
