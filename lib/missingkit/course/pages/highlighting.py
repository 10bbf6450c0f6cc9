"""Highlight source code as HTML. A subinterpreter imports this, so it uses no extension module."""

from functools import lru_cache

from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

FORMATTER = HtmlFormatter()


@lru_cache(maxsize=16)
def _get_lexer(language: str) -> Lexer:
    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return get_lexer_by_name("text")


@lru_cache(maxsize=1024)  # a class's notebooks share most of their cells
def highlight_code(source: str, language: str = "python") -> str:
    return highlight(source, _get_lexer(language), FORMATTER)


def highlight_sources(sources: list[str]) -> dict[str, str]:
    """Return the HTML of each of the Python ``sources``, by source."""
    return {source: highlight_code(source) for source in sources}
