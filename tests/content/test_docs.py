"""The manual's examples run, its links resolve, and it builds as a complete offline site."""

import ast
import re
import subprocess
import sys

import matplotlib.pyplot as plt
import pytest
from bs4 import BeautifulSoup

import missingkit as mk
from missingkit._utils.resources import ROOT
from missingkit.course import checks
from missingkit.course.cli import main

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), *sorted(DOCS.glob("api/*.md"))]
# A Python block with its optional printed value, or a `<!-- test` comment, which readers do not
# see and which sets up or verifies the blocks around it.
EXAMPLE = re.compile(
    r"^(?:```python|<!-- test)\n(.*?)^(?:```|-->)\n(?:\n```text\n(.*?)^```)?", re.S | re.M
)


def find_examples(page):
    return EXAMPLE.findall(page.read_text(encoding="utf-8"))


def format_page_id(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", list(filter(find_examples, PAGES)), ids=format_page_id)
def test_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for source, expected_output in find_examples(page):
        module = ast.parse(source)
        last_statement = module.body.pop() if expected_output else None
        exec(compile(module, page.name, "exec"), namespace)
        if last_statement:
            value = eval(ast.unparse(last_statement), namespace)
            assert str(value).split() == expected_output.split()
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=format_page_id)
def test_code_blocks_declare_a_known_language(page):
    """A block fenced as ``py``, or with no language, would not be run as an example."""
    languages = re.findall(r"^```(.*)\n(?s:.*?)^```", page.read_text(encoding="utf-8"), re.M)

    unknown = set(languages) - {"python", "r", "sh", "text", "toml"}

    assert [language for language in unknown if not language.startswith("{")] == []


@pytest.mark.parametrize("page", PAGES, ids=format_page_id)
def test_links_and_repository_paths_exist(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", text)
    paths = re.findall(r"\b(?:lib|tests)/[\w/.]*[\w/]", text)

    assert [link for link in links if not (page.parent / link).exists()] == []
    # hw9 is the hypothetical homework of writing-questions.md.
    assert [path for path in paths if "hw9" not in path and not (ROOT / path).exists()] == []


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Build the site with warnings as errors, and return each page's HTML by relative path."""
    output_directory = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "sphinx", "-q", "-W", DOCS, output_directory]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return {
        path.relative_to(output_directory).as_posix(): BeautifulSoup(
            path.read_text(encoding="utf-8"), "html.parser"
        )
        for path in output_directory.rglob("*.html")
    }


def test_site_loads_no_remote_resources(site):
    urls = {
        element.get("src") or element["href"]
        for page in site.values()
        for element in page.select("[src], link[href]")
    }

    assert "searchindex.js" in urls
    assert [url for url in urls if re.match(r"(https?:)?//", url)] == []
    assert site["syllabus.html"].find("math")


@pytest.mark.parametrize("module", [mk, checks], ids=lambda module: module.__name__)
def test_reference_contains_every_exported_callable(site, module):
    documented = {entry.get("id") for page in site.values() for entry in page.select("dt.sig")}
    expected = {
        f"{module.__name__}.{name}" for name in module.__all__ if callable(getattr(module, name))
    }

    assert expected - documented == set()


def test_reference_contains_every_command_and_option(site):
    rows = [row.get_text(" ") for row in site["commands.html"].select("tbody tr")]
    undocumented = []
    for name, command in main.commands.items():
        row = " ".join(row for row in rows if row.split()[0] == name)
        assert row, f"commands.md has no row for {name}"
        documented = {"--course", *re.findall(r"--[\w-]+", row)}
        undocumented += [
            (name, option.opts)
            for option in command.params
            if option.param_type_name == "option"
            and documented.isdisjoint(option.opts + option.secondary_opts)
        ]

    assert undocumented == []
