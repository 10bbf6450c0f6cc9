from urllib.parse import unquote, urlsplit

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat import v4

from missingkit._utils.resources import ROOT
from tests.support.courses import read_tree, run_command

LECTURES = sorted(path.stem for path in (ROOT / "lectures").glob("*.ipynb"))


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    directory = tmp_path_factory.mktemp("site")
    run_command("site", directory, "--course", ROOT)
    return directory


def read_page(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


@pytest.mark.slow
@pytest.mark.parametrize("lecture", LECTURES)
def test_formulas_are_converted_and_links_resolve(site, lecture):
    page = read_page(site / f"{lecture}.html")

    assert page.select("math")
    assert [formula.text for formula in page.select("code.latex")] == []
    links = [urlsplit(link["href"]) for link in page.select("a[href]")]
    local = [unquote(link.path) for link in links if link.path and not link.scheme]
    assert [path for path in local if not (site / path).is_file()] == []


def test_cells_are_grouped_by_slide_type(tmp_path):
    kinds = ["slide", "fragment", "notes", "skip", "subslide", "-"]
    cells = [
        v4.new_markdown_cell(f"a {k}", metadata={"slideshow": {"slide_type": k}}) for k in kinds
    ]
    (tmp_path / "lectures").mkdir()
    nbformat.write(v4.new_notebook(cells=cells), tmp_path / "lectures" / "my talk.ipynb")

    run_command("site", "--course", tmp_path)

    first, second = read_page(tmp_path / "site" / "my talk.slides.html").select("section")
    assert [p.text for p in first.select(".content p")] == ["a slide", "a fragment"]
    assert first.select_one(".fragment p").text == "a fragment"
    assert first.select_one("aside.notes p").text == "a notes"
    assert [p.text for p in second.select("p")] == ["a subslide", "a -"]


def test_nonempty_directory_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("my home page")

    assert "holds other files" in run_command("site", tmp_path, "--course", ROOT, status=1)
    assert read_tree(tmp_path) == {"index.html": b"my home page"}


@pytest.mark.parametrize("text", ["", "{", "[]", "{}", '{"nbformat": 4}'])
def test_corrupt_lecture_is_reported(tmp_path, text):
    (tmp_path / "lectures").mkdir()
    (tmp_path / "lectures" / "01-bad.ipynb").write_text(text)

    assert "01-bad.ipynb is not a notebook" in run_command("site", "--course", tmp_path, status=1)
