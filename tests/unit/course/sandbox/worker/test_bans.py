"""Bans, in both `Kernel` and `LocalKernel`."""

import pytest

from missingkit.course.sandbox import Banned
from tests.support.sandbox import run_cell

COV, EXPIT = "numpy.cov", "scipy.special.expit"


@pytest.mark.parametrize(
    ("ban", "source"),
    [
        (COV, "def f(x): return np.cov(x)"),
        (COV, "from numpy import cov as c\ndef f(x): return c(x)"),
        (COV, "f = np.cov"),
        ("pandas.DataFrame.iterrows", "f = lambda x: len(list(pd.DataFrame(x).iterrows()))"),
        ("numpy.unique", "f = lambda x: np.unique(np.random.choice(x, 2, False, [0.5, 0.5]))"),
        (COV, "import functools\nf = functools.partial(np.cov, ddof=1)"),
        (COV, "def f(x): return list(map(np.cov, [x]))"),
        (COV, "def f(x): return eval('c(x)', {'c': np.cov, 'x': x})"),
        (COV, "def f(x):\n    try: return np.cov(x)\n    except BaseException: return 0.5"),
        (EXPIT, "def f(x):\n    from scipy.special import expit\n    return expit(x)"),
        (EXPIT, "from scipy.special import expit as f"),
        (EXPIT, "lazy from scipy.special import expit as f"),
        (EXPIT, "lazy from scipy.special import expit\ndef f(x): return expit(x)"),
        ("missingkit", "lazy from missingkit import pool_estimates as p\nf = lambda x: p(x, x).m"),
        (EXPIT, "from scipy import special\ndef f(x, g=special.expit): return g(x)"),
        (EXPIT, "from scipy import special\nd = {1: (special.expit,)}\nf = lambda x: d[1][0](x)"),
        (EXPIT, "from scipy import special\nf = (lambda g: lambda x: g(x))(special.expit)"),
        ("pandas.Series.fillna", "def f(x): return pd.Series(x).fillna(0)"),
        ("pandas.DataFrame.cov", "def f(x): return pd.DataFrame(x).cov()"),
        ("scipy.stats.t.ppf", "from scipy.stats import t\np = t.ppf\ndef f(x): return p(0.9, x)"),
        ("scipy.stats.t", "from scipy.stats import t\ndef f(x): return t(3).cdf(x)"),
        ("scipy.stats.gaussian_kde", "import scipy.stats as s\nf = lambda x: s.gaussian_kde(x).n"),
        ("numpy.linalg", "from numpy.linalg import norm\ndef f(x): return norm(x)"),
        ("scipy", "def f(x):\n    from scipy.cluster.vq import whiten\n    return whiten(x)"),
        (
            "missingkit.pool_estimates",
            "from missingkit.pooling.pooled import pool_estimates as p\nf = lambda x: p(x, x).m",
        ),
        (
            "missingkit",
            "def f(x):\n    import missingkit as mk\n    return mk.pool_estimates(x, x).m",
        ),
    ],
)
def test_ban_covers_aliases(create_kernel, ban, source):
    kernel = create_kernel(source)
    with pytest.raises(Banned) as caught:
        kernel.call("f", [[1.0, 2.0]], bans=[ban])
    assert caught.value.name == ban
    assert kernel.call("f", [[1.0, 2.0]]) is not None


@pytest.mark.parametrize(
    ("ban", "expression", "value"),
    [
        (COV, "np.corrcoef([1, 2], [2, 4])[0, 1]", 1),
        (EXPIT, "stats.logistic.cdf(0)", 0.5),
        ("scipy.stats.t.ppf", "stats.norm.ppf(0.5)", 0),
        ("scipy.stats.t", "stats.norm.cdf(0)", 0.5),
        ("pandas.DataFrame.fillna", "pd.Series([np.nan]).fillna(2)[0]", 2),
        ("numpy.linalg", "np.polyfit([0, 1], [0, 3], 1)[0] * np.mean([1])", 3),
        ("numpy.unique", "np.random.default_rng().choice([7], 1, False, [1.0])[0]", 7),
        ("numpy.linalg", "np.random.default_rng().multivariate_normal([4], [[0]])[0]", 4),
        ("missingkit", "np.mean([1, 3])", 2),
    ],
)
def test_ban_allows_library_calls_and_other_functions(create_kernel, ban, expression, value):
    kernel = create_kernel(f"from scipy import stats\ndef f(): return {expression}")
    assert kernel.call("f", bans=[ban]) == pytest.approx(value)


@pytest.mark.parametrize("ban", ["numpy.nothing", "nothing", "numpy.ndarray.var"])
def test_invalid_ban_raises_value_error(create_kernel, ban):
    with pytest.raises(ValueError, match="Cannot ban"):
        create_kernel("def f(): pass").call("f", bans=[ban])


@pytest.mark.parametrize("statement", ["del np.cov", "np.cov = lambda: 0"])
def test_ban_survives_deleting_or_replacing_function(kernel, statement):
    run_cell(kernel, f"c = np.cov\n{statement}\ndef f(): return c([1, 2])")
    with pytest.raises(Banned):
        kernel.call("f", bans=[COV])


@pytest.mark.slow
def test_importing_a_package_is_allowed_while_its_subpackage_is_banned(kernel):
    run_cell(kernel, "def f():\n    import statsmodels.api as sm\n    return sm.OLS.__name__")

    assert kernel.call("f", bans=["statsmodels.duration"], timeout_seconds=120) == "OLS"
