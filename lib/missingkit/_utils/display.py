"""Text and HTML representations of results."""

from html import escape

import pandas as pd


class DisplayMixin:
    """Represent a result as a heading above a DataFrame."""

    def _format_heading(self) -> str:
        raise NotImplementedError

    def _build_display_frame(self) -> pd.DataFrame:
        raise NotImplementedError

    def __repr__(self) -> str:
        table = self._build_display_frame().to_string(float_format=format_number)
        return f"{self._format_heading()}\n{table}"

    def _repr_html_(self) -> str:
        table = self._build_display_frame().to_html(float_format=format_number)
        return f"<p>{escape(self._format_heading())}</p>{table}"


def format_number(value: float) -> str:
    """Format ``value`` to four significant digits, or as an integer between 1e4 and 1e9."""
    return f"{value:.0f}" if 1e4 <= abs(value) < 1e9 else f"{value:.4g}"
