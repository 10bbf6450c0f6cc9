"""Reduces code and prose to overlapping runs of tokens (n-grams), each with its positions.

A code n-gram lies within one statement, and has numbers in place of variable names. Renaming,
reordering statements, reformatting and new comments therefore leave the n-grams unchanged.
"""

import keyword
import re
from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

from missingkit.course.io.code_names import find_defined_names

type Span = tuple[int, int]  # offsets into the source
type Features = dict[Hashable, list[Span]]

CODE_GRAM_LENGTH = 6
TEXT_GRAM_LENGTH = 4
STAN_KEYWORDS = {"int", "real", "vector", "matrix", "array", "lower", "upper", "target"}

WORD = re.compile(r"\w+")
PYTHON_TOKEN = re.compile(
    r"""(?P<comment>\#.*)"""
    r"""|(?P<block>(?P<quote>"{3}|'{3})(?s:.*?)(?:(?P=quote)|\Z))"""
    r"""|(?P<string>"[^"\n]*"|'[^'\n]*')"""
    r"""|(?P<name>[^\W\d]\w*)|(?P<end>\n|;)|\d+\.?\d*|\*\*|[^\s\\]"""
)
STAN_TOKEN = re.compile(
    r"""(?P<comment>//.*|/\*(?s:.*?)(?:\*/|\Z))"""
    r"""|(?P<name>[^\W\d]\w*)|(?P<end>[;{}])|\d+\.?\d*|[^\s"']"""
)


class SourceFeatures(NamedTuple):
    """The n-grams of a source's ``code``, and of its ``text``: prose, comments and docstrings."""

    code: Features
    text: Features


def extract_features(
    source: str, is_code: bool, provided_names: Collection[str] = ()
) -> SourceFeatures:
    """Return the n-grams of ``source``. The functions in ``provided_names`` keep their names."""
    features = SourceFeatures({}, {})
    if not is_code:
        _add_text_grams(features.text, list(WORD.finditer(source)))
        return features
    nested_names = re.findall(r"^[ \t]+(?:def (\w+)|(\w+) *= *lambda)", source, re.M)
    custom_names = find_defined_names(source).union(*nested_names).difference(provided_names)
    comments: list[Span] = []
    for statement in _split_statements(PYTHON_TOKEN.finditer(source), comments):
        _add_code_grams(features.code, statement, custom_names)
    for span in comments:
        _add_text_grams(features.text, list(WORD.finditer(source, *span)))
    return features


def _split_statements(
    tokens: Iterator[re.Match[str]], comments: list[Span]
) -> Iterator[list[re.Match[str]]]:
    """Yield each statement's tokens, and append the span of each comment to ``comments``."""
    statement: list[re.Match[str]] = []
    depth = 0
    for token in tokens:
        kind, text = token.lastgroup, token[0]
        if kind == "block" and ";" in text and "{" in text:
            stan_tokens = STAN_TOKEN.finditer(token.string, *token.span())
            yield from _split_statements(stan_tokens, comments)
        elif kind in ("comment", "block"):
            comments.append(token.span())
        elif kind != "end":
            if statement and statement[-1][0] == "," and text in ")]}":
                statement.pop()  # a formatter's trailing comma
            statement.append(token)
            depth += (text in "([{") - (text in ")]}")
        elif depth <= 0:
            yield statement
            statement, depth = [], 0
    yield statement


def _add_code_grams(
    features: Features, statement: list[re.Match[str]], custom_names: Collection[str]
) -> None:
    texts, is_variable, depth = [token[0] for token in statement], [], 0
    for token, previous, following in zip(statement, ["", *texts], [*texts[1:], ""], strict=False):
        text = token[0]
        depth += (text == "(") - (text == ")")
        is_fixed = (
            previous == "."
            or keyword.iskeyword(text)
            or (token.re is STAN_TOKEN and text in STAN_KEYWORDS)
            or (following == "(" and text not in custom_names)
            or (following == "=" and depth > 0 and previous in "(,")  # a keyword argument
        )
        is_variable.append(token.lastgroup == "name" and not is_fixed)
    texts = [text.replace("'", '"') for text in texts]
    for start in range(max(len(texts) - CODE_GRAM_LENGTH + 1, bool(texts))):
        indices = range(start, min(start + CODE_GRAM_LENGTH, len(texts)))
        numbers: dict[str, int] = {}
        gram = tuple(
            numbers.setdefault(texts[i], len(numbers)) if is_variable[i] else texts[i]
            for i in indices
        )
        span = statement[start].start(), statement[indices[-1]].end()
        features.setdefault(gram, []).append(span)


def _add_text_grams(features: Features, words: list[re.Match[str]]) -> None:
    texts = [word[0].casefold() for word in words]
    for start in range(len(words) - TEXT_GRAM_LENGTH + 1):
        end = start + TEXT_GRAM_LENGTH
        span = words[start].start(), words[end - 1].end()
        features.setdefault(" ".join(texts[start:end]), []).append(span)
