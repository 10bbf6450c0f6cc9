"""Write a table for a paper, as HTML, LaTeX or CSV."""

import re
from collections.abc import Callable, Hashable, Mapping
from decimal import Decimal
from html import escape
from pathlib import Path

import pandas as pd
from pandas.io.formats.style import Styler
lazy from pylatexenc.latexencode import unicode_to_latex

from missingkit._utils.atomic_write import write_atomically
from missingkit._utils.messages import check_choice
from missingkit.data.columns import check_count
from missingkit.data.spreadsheets import write_csv
from missingkit.reporting.layouts import MINUS, Layout

MAX_DIGITS = 15
MAX_CELLS = 100_000
NEGATIVE_NUMBER = re.compile(rf"{MINUS}\d+(\.\d+)?")
RULE = "1px solid"


def export_table(
    table: pd.DataFrame,
    path: str | Path,
    labels: Mapping[Hashable, str] | None = None,
    digits: int = 2,
    caption: str | None = None,
) -> pd.DataFrame:
    """Round and label a table, and write it as HTML, LaTeX or CSV.

    Labels are written as text: none is interpreted as markup or as a spreadsheet formula.

    Parameters
    ----------
    table : DataFrame
        A result of ``Imputations.describe``, which gets cells such as ``mean (SD)``; one of
        ``side_by_side``, which gets a column of ``estimate (conf_low, conf_high)`` for each fit;
        or any other table, such as a fit's summary, which keeps its layout.
    path : str or Path
        The file, whose suffix selects the format: ``.html``, ``.tex`` or ``.csv``. It is replaced
        atomically. LaTeX needs the package booktabs.
    labels : dict, optional
        ``{name: label}``, for variables, levels, terms, groups, fits and column headings.
    digits : int, default 2
        The number of decimal places. Percentages have 1, and p-values 3.
    caption : str, optional
        The caption in HTML and LaTeX.

    Returns
    -------
    DataFrame
        The text that was written.

    Examples
    --------
    >>> import missingkit as mk
    >>> fit = mk.complete_cases("weight ~ height", mk.load_dataset("height_weight"))
    >>> mk.export_table(mk.side_by_side({"OLS": fit}), "fit.tex", {"height": "Height (cm)"})
              Term                        OLS
    0    Intercept  −105.01 (−119.82, −90.20)
    1  Height (cm)          1.02 (0.93, 1.10)
    """
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            f"table must be a DataFrame, such as fit.summary(), not {type(table).__name__}."
        )
    check_count("digits", digits, 0, MAX_DIGITS)
    if not isinstance(labels, Mapping | None):
        raise TypeError(f"labels must map names to text, as in {{'age': 'Age'}}, not {labels!r}.")
    if table.size > MAX_CELLS:
        raise ValueError(f"table has {table.size:,} cells, and the limit is {MAX_CELLS:,}.")
    path = Path(path)
    suffix = path.suffix.lower()
    check_choice("table format", suffix, [".html", ".tex", ".csv"])
    text = Layout(labels or {}, digits).format_table(table)
    if suffix == ".csv":
        write_csv(path, [text.columns, *text.map(_parse_negative_number).to_numpy()])
    else:
        render_table = _render_html if suffix == ".html" else _render_latex
        write_atomically(path, render_table(text, caption).encode())
    return text


def _parse_negative_number(cell: str) -> str | Decimal:
    """Return a cell that is one negative number as a number, which other programs can read."""
    return Decimal(cell.replace(MINUS, "-")) if NEGATIVE_NUMBER.fullmatch(cell) else cell


def _render_html(text: pd.DataFrame, caption: str | None) -> str:
    styles = {
        "": f"border-collapse: collapse; border-top: {RULE}; border-bottom: {RULE}",
        "thead": f"border-bottom: {RULE}",
        "th, td": "padding: 0.2em 0.8em; text-align: right; font-variant-numeric: tabular-nums",
        ".col0": "text-align: left",
        "caption": "padding-bottom: 0.5em; text-align: left",
    }
    styler = _create_styler(text, escape)
    styler.set_table_styles([{"selector": x, "props": props} for x, props in styles.items()])
    return styler.to_html(
        table_uuid="missingkit", caption=caption and escape(caption), doctype_html=True
    )


def _render_latex(text: pd.DataFrame, caption: str | None) -> str:
    return _create_styler(text, _escape_latex).to_latex(
        column_format="l" + "r" * (text.shape[1] - 1),
        hrules=True,
        caption=caption and _escape_latex(caption),
    )


def _create_styler(text: pd.DataFrame, escape_text: Callable[[str], str]) -> Styler:
    styler = text.set_axis(range(text.shape[1]), axis=1).style.hide(axis="index")
    return styler.format(escape_text).format_index(lambda k: escape_text(text.columns[k]), axis=1)


def _escape_latex(text: str) -> str:
    escaped = unicode_to_latex(" ".join(text.split()), unknown_char_warning=False)
    escaped = escaped.replace("|", r"{\textbar}")  # the default font prints | as a dash
    # After the row separator, LaTeX would read a bracket or an asterisk as its argument.
    return f"{{}}{escaped}" if escaped.startswith(("[", "*")) else escaped
