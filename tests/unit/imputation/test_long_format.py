"""The long CSV file."""

import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import missingkit as mk
from missingkit.imputation.long_format import dialect as dialect
from tests.support.imputation.codes import create_coded_data
from tests.support.imputation.datasets import create_mixed_data

SMALL = ".imp,.id,x,g\n0,1,1.5,a\n0,2,NA,b\n0,3,2,NA\n1,1,1.5,a\n1,2,7.25,b\n1,3,2,a\n"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "long.csv"


def test_round_trip_is_exact(path):
    data = create_mixed_data(60).set_axis(range(100, 40, -1))
    data["text"] = data["text"].replace({"a": "None", "b": "=é,1"})
    data["band"] = pd.cut(data["float"], 3)
    imp = mk.impute(data, 3, iterations=1, seed=1, predictors=dict.fromkeys(data, ["float"]))
    imp.to_csv(path)
    assert "'=é" in path.read_text(encoding="utf-8-sig")  # a spreadsheet will not run it
    restored = mk.read_imputations(path, dtypes=data.dtypes)
    assert_frame_equal(restored.data, data)
    for saved, loaded in zip(imp, restored, strict=True):
        assert_frame_equal(loaded, saved, check_exact=True)
    formula = "float ~ integer + text + boolean"
    baseline = mk.read_imputations(path).fit(formula).summary()
    np.testing.assert_allclose(baseline, imp.fit(formula).summary())


def test_mice_file_pools_as_in_mice():
    # write.csv(complete(imp, "long", TRUE)) from mice 3.19, on the first 30 days of airquality.
    imp = mk.read_imputations(Path(__file__).with_name("from_mice.csv"))
    pooled = imp.fit("Ozone ~ Wind + Sunny").summary()
    np.testing.assert_allclose(
        pooled["estimate"], [47.72223562, -2.15951514, 4.154047864], rtol=1e-7
    )
    np.testing.assert_allclose(
        pooled["std_error"], [19.47519975, 1.382906097, 8.852894975], rtol=1e-7
    )


@pytest.mark.parametrize(
    "text",
    [
        SMALL,
        SMALL.replace("NA", ""),
        SMALL.replace(".imp,.id", ".IMP,.Id"),
        "My imputations\n\n" + SMALL.replace(",", ";").replace(".5", ",5").replace(".25", ",25"),
        "\n".join(SMALL.splitlines()[i] for i in (0, 6, 1, 5, 2, 4, 3)),
    ],
)
def test_reader_accepts_dialect_variants(path, text):
    path.write_text(text, encoding="utf-8")
    assert mk.read_imputations(path)[0].to_dict("list") == {"x": [1.5, 7.25, 2], "g": list("aba")}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".imp", "number", "no column .imp"),
        ("\n0,", "\n2,", "include = TRUE"),
        ("1,3,2,a\n", "", "imputation 1 does not have the rows"),
        ("1,3,2,a", "1,2,2,a", "id is repeated"),
        ("1,1,1.5", "1,1,1.6", "changes an observed value of 'x'"),
        ("1,3,2,a", "1,3,2,z", "some missing values of 'g'"),
        ("7.25", "n/a", "'x' holds numbers"),
    ],
)
def test_reader_rejects_inconsistent_file(path, old, new, message):
    path.write_text(SMALL.replace(old, new), encoding="utf-8")
    with pytest.raises(ValueError, match=message):
        mk.read_imputations(path)


def test_writer_rejects_level_spelled_as_missing(path):
    data = pd.DataFrame({"region": ["NA", "EU", None] * 5})
    with pytest.raises(ValueError, match="'region' has the level 'NA'"):
        mk.impute(data, 2).to_csv(path)
    assert not path.exists()


@pytest.mark.filterwarnings("ignore:There are .* observed rows:UserWarning")
@pytest.mark.parametrize("chunk_cells", [50, 100_000])
def test_numeric_text_round_trips(path, chunk_cells, monkeypatch):
    monkeypatch.setattr(dialect, "CHUNK_CELLS", chunk_cells)
    data = create_coded_data()
    imp = mk.impute(data, 2, iterations=1, seed=1)
    imp.to_csv(path)
    typed, untyped = mk.read_imputations(path, data.dtypes), mk.read_imputations(path)
    text_columns = ["site", "diagnosis", "answer", "note"]
    for index in range(2):
        assert_frame_equal(typed[index], imp[index], check_exact=True)
        assert_frame_equal(untyped[index][text_columns], imp[index][text_columns].astype("str"))


def test_release_0_1_0_file_is_read_exactly():
    data = create_coded_data()
    imp = mk.read_imputations(Path(__file__).with_name("from_release_0_1_0.csv"), data.dtypes)
    assert_frame_equal(imp.data, data, check_exact=True)
    imputed = [[*frame.iloc[9, :5], frame.iloc[4, 7]] for frame in imp]
    assert imputed == [
        ["07", "250.1", "false", " a", False, 1.57142857],
        ["07", "250.10", "true", "a", False, 0.57142857],
    ]


def test_unquoted_codes_are_read_as_text(path):
    path.write_text(".imp,.id,a,b\n0,01,007,2.1\n0,1,7,2.10\n1,01,007,2.1\n1,1,7,2.10\n")
    expected = pd.DataFrame({"a": ["007", "7"], "b": ["2.1", "2.10"]}, index=["01", "1"])
    assert_frame_equal(mk.read_imputations(path)[0], expected)


SPELLINGS = st.text("01.,eE-+ \"'=;\nTRUé", min_size=1, max_size=4).filter(str.strip)


@given(
    st.lists(SPELLINGS, min_size=3, max_size=3, unique=True),
    st.sampled_from(["str", "string", "category", object]),
    st.sampled_from([["x", "g"], [1, 0], [("a", 1), ("a", 2)], ["Unnamed: 0", " =g"]]),
)
@pytest.mark.slow
def test_arbitrary_text_round_trips(tmp_path_factory, levels, dtype, labels):
    path = tmp_path_factory.mktemp("text") / "long.csv"
    series = pd.Series([*levels, *levels, np.nan], dtype=dtype)
    data = pd.DataFrame({"x": np.arange(7) / 3, "g": series}).set_axis(pd.Index(labels), axis=1)
    data.index = [*levels, *"abcd"]
    imp = mk.Imputations(data, {labels[1]: np.array([[0.0], [2.0]])})
    imp.to_csv(path)
    assert_frame_equal(mk.read_imputations(path, data.dtypes)[1], imp[1], check_exact=True)


@pytest.mark.parametrize(
    "index", [["1", "2", "3"], [0.5, 1.0, 2.0], pd.to_datetime(["2020", "2021", "2022"])]
)
def test_index_dtype_round_trips(path, index):
    imp = mk.impute(pd.DataFrame({"x": [1.0, 2.0, 4.0]}, index), 2)
    imp.to_csv(path)
    assert_frame_equal(mk.read_imputations(path)[0], imp[0])


@pytest.mark.slow
def test_reader_peak_memory_is_below_file_size(path, monkeypatch):
    monkeypatch.setattr(dialect, "CHUNK_CELLS", 5_000)
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(1000, 5)))
    mk.impute(data.mask(data > 1), 25, "norm", iterations=1, seed=1).to_csv(path)
    mk.read_imputations(Path(__file__).with_name("from_mice.csv"))  # load the lazy imports
    tracemalloc.start()
    mk.read_imputations(path)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < path.stat().st_size


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("ascii_row_count", [1, dialect.SAMPLE_LINES])
@pytest.mark.parametrize(
    ("encoding", "label"), [("cp1252", "Señora Müller"), ("cp1251", "Санкт-Петербург")]
)
def test_inferred_encoding_is_named_in_warning(path, encoding, label, ascii_row_count, newline):
    cells = ["a"] * ascii_row_count + [label]
    lines = [".imp,g", *(f"{number},{cell}" for number in (0, 1) for cell in cells)]
    path.write_bytes(newline.join(lines).encode(encoding))
    with pytest.warns(UserWarning, match=f"was read as .*{encoding[2:]}") as caught:
        assert mk.read_imputations(path)[0]["g"].tolist() == cells
    assert caught[0].filename == __file__
