"""Docstring examples pass, and the objects in the API reference have numpydoc docstrings."""

import doctest
import functools
import importlib
import inspect
import pkgutil
import re

import matplotlib.pyplot as plt
import pytest
from numpydoc.docscrape import get_doc_object
from numpydoc.validate import validate

from missingkit._utils.resources import PACKAGE, ROOT

# numpydoc's codes: a docstring with known sections, a summary, typed and described parameters that
# match the signature, a Returns section if a value is returned, and an Examples section.
SUMMARY_CODES = {"GL06", "GL08", "SS01"}
PARAMETER_CODES = {"PR01", "PR02", "PR03", "PR04", "PR07", "PR10"}
REQUIRED_CODES = SUMMARY_CODES | PARAMETER_CODES | {"RT01", "EX01"}
DIRECTIVE = re.compile(r"^\.\. (currentmodule|auto\w+):: (\S+)\n(?: +(:members:.*)\n)?", re.M)
PROPERTY_TYPES = (property, functools.cached_property)


def list_public_members(cls):
    """List the public methods and properties that missingkit defines on ``cls`` and its bases."""
    return sorted(
        {
            name
            for base in cls.__mro__
            if base.__module__.startswith("missingkit")
            for name, member in vars(base).items()
            if not name.startswith("_")
            and (inspect.isfunction(member) or isinstance(member, (classmethod, *PROPERTY_TYPES)))
        }
    )


def iterate_reference_names():
    """Yield the dotted name of each function, class and member that docs/api lists."""
    for page in sorted((ROOT / "docs" / "api").glob("*.md")):
        for directive, argument, option in DIRECTIVE.findall(page.read_text(encoding="utf-8")):
            if directive == "currentmodule":
                module_name = argument
                continue
            name = f"{module_name}.{argument}"
            yield name
            if option:
                members = re.findall(r"\w+", option.removeprefix(":members:"))
                for member in members or list_public_members(pkgutil.resolve_name(name)):
                    yield f"{name}.{member}"


def collect_doctests():
    for path in sorted(PACKAGE.rglob("*.py")):
        if ">>> " in path.read_text(encoding="utf-8"):
            parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
            module = importlib.import_module(".".join(parts).removesuffix(".__init__"))
            yield from (test for test in doctest.DocTestFinder().find(module) if test.examples)


REFERENCE_NAMES = list(iterate_reference_names())


@pytest.mark.parametrize("name", REFERENCE_NAMES)
def test_docstring_passes_numpydoc_validation(name):
    target = pkgutil.resolve_name(name)
    if isinstance(target, PROPERTY_TYPES):
        assert target.__doc__, "The property has no docstring"
        return
    docstring = get_doc_object(target)
    codes = REQUIRED_CODES
    has_attributes = re.search(r"^\s*Attributes\n\s*---", target.__doc__ or "", re.M)
    if inspect.isclass(target) and has_attributes and not docstring["Parameters"]:
        codes = codes - PARAMETER_CODES  # a result object, which users do not construct

    errors = [f"{code} {text}" for code, text in validate(docstring)["errors"] if code in codes]

    assert not errors, "; ".join(errors)
    assert ">>> " in "\n".join(docstring["Examples"]), "The Examples section has no doctest"


@pytest.mark.parametrize("example", list(collect_doctests()), ids=lambda example: example.name)
def test_docstring_example_passes(example, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if example.docstring in {pkgutil.resolve_name(name).__doc__ for name in REFERENCE_NAMES}:
        example.globs = {}  # a public example must work when a user copies it
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    report = []

    result = runner.run(example, out=report.append)
    plt.close("all")

    assert result.failed == 0, "".join(report)
