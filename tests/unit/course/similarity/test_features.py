import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from missingkit.course.similarity.features import extract_features

STAN = 'model = """parameters { real<lower=0> sigma; } model { y ~ normal(mu + x, sigma); }"""'


@pytest.mark.parametrize(
    ("original", "disguised"),
    [
        (
            "a = f(x, ddof=1) + 2\nb = x.g('s')[a]",
            'k = y.g("s")[j]  # a comment\nj = f(\n  y,\n  ddof=1,\n)+2',
        ),
        ("def f(x): return 1\ny = f(2) + 3", "def g(z): return 1\nw = g(2) + 3"),
        (STAN, STAN.replace("sigma", "s").replace("; }", "; // a comment\n}")),
    ],
)
def test_disguise_leaves_code_features_unchanged(original, disguised):
    first, second = (extract_features(source, True).code for source in (original, disguised))
    assert first.keys() == second.keys() != set()


def test_other_function_or_data_flow_changes_features():
    sources = "y = np.var(x) + x", "y = np.std(x) + x", "y = np.var(x) + z"
    assert len({frozenset(extract_features(source, True).code) for source in sources}) == 3


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text("ab1 \n\"'#(){};,.=/*é", max_size=60), st.booleans())
def test_any_text_gives_spans_within_the_source(source, is_code):
    features = extract_features(source, is_code)
    for spans in (*features.code.values(), *features.text.values()):
        assert all(0 <= start < end <= len(source) for start, end in spans)
