import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from missingkit.data.spreadsheets import SheetError, read_sheet, write_csv

CELLS = st.text(alphabet="aé1 ,;\t\"'=-@\n", max_size=6)


@pytest.mark.parametrize(
    "content",
    [
        "name,score\nZoë,1.5\nNone,\n".encode(),
        'name,score\r\nZoë,"1,5"\r\nNone,NA'.encode("utf-8-sig"),
        "sep=;\nMarks, in spring;\n;\nname;score\n\nZoë;1,5\n;\nNone;\n".encode("cp1252"),
        '"name"\t"score"\r"Zoë"\t"1.5"\r"None"\t""\r'.encode("utf-16"),
        "name, score,,\nZoë , 1.5,,\nNone\n".encode(),
    ],
)
def test_read_sheet_accepts_format_variants(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content)
    sheet = read_sheet(tmp_path / "a.csv", lambda cells: "score" in cells)
    assert sheet.header[:2] == ["name", "score"]
    assert [row[0] for row in sheet.rows] == ["Zoë", "None"]
    assert sheet.rows[0][1].replace(sheet.decimal, ".") == "1.5"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "is empty"),
        (b"PK\x03\x04", "Save the table as CSV"),
        (b"\x00\x01\x02", "not text"),
        (b"a,b\n1,2\n3,4,5\n", "Line 3 .* more cells than the header"),
        (b'a,b\n1,"2\n3,4\n', "Check its quotes"),
    ],
)
def test_read_sheet_rejects_malformed_file(tmp_path, content, message):
    (tmp_path / "a.csv").write_bytes(content)
    with pytest.raises(SheetError, match=message):
        list(read_sheet(tmp_path / "a.csv", lambda cells: "a" in cells).rows)


@given(st.lists(CELLS.map(str.strip), min_size=1, max_size=5))
def test_write_csv_round_trips_and_escapes_formulas(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "text.csv"
    write_csv(path, [["n", "text"], *([-1, text] for text in texts)])
    assert read_sheet(path, lambda cells: "text" in cells).rows == [["-1", text] for text in texts]
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert not any(row[1].startswith(("=", "-", "@")) for row in csv.reader(file))


@given(
    rows=st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=4),
    separator=st.sampled_from(",;\t"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_edit_changes_only_the_target_cell(tmp_path_factory, rows, separator, encoding, quoting):
    def encode_csv(score):
        table = [["x", a, "0", b] for a, b in rows]
        table[-1][2] = score
        text = io.StringIO()
        csv.writer(text, delimiter=separator, quoting=quoting).writerows([list("abcd"), *table])
        return text.getvalue().encode(encoding)

    path = tmp_path_factory.getbasetemp() / "edit.csv"
    path.write_bytes(encode_csv("0"))
    sheet = read_sheet(path, lambda cells: cells == list("abcd"))
    assert sheet.apply_edits({(len(rows) - 1, 2): "1,5"}) == encode_csv("1,5")
