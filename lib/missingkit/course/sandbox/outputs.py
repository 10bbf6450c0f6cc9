"""Builds a cell's nbformat outputs from a kernel's messages, within a size limit."""

import re
from typing import Any

from missingkit.course.io.text import remove_surrogates
from missingkit.course.sandbox.errors import KernelError, Raised

MAX_LINES = 2000
MAX_OUTPUTS = 500
MIME_TYPE = re.compile(r"(text|image)/[\w.+-]{1,40}|application/(pdf|javascript)")
TRUNCATED = "\n[Output cut short: this cell shows too much.]\n"


class OutputCollector:
    """Collects up to ``max_size`` characters, of which a tenth may be stream text."""

    def __init__(self, max_size: int) -> None:
        self.remaining_size, self.remaining_text = max_size, max_size // 10
        self.remaining_lines = MAX_LINES
        self.items: list[dict[str, Any]] = []
        self.is_truncated = False

    def add_stream(self, name: str, text: str) -> None:
        max_lines = self.remaining_lines
        lines = remove_surrogates(text[: self.remaining_text]).splitlines(keepends=True)[:max_lines]
        retained = "".join(lines)
        self.remaining_lines -= retained.count("\n") if max_lines > len(lines) else len(lines)
        self.remaining_text -= len(retained)
        self.is_truncated |= len(retained) < len(text)
        name = "stderr" if name == "stderr" else "stdout"
        if self.items and self.items[-1].get("name") == name:
            self.remaining_size -= len(retained)
            self.items[-1]["text"] += retained
        elif retained:
            self._add({"output_type": "stream", "name": name, "text": retained}, len(retained))

    def add_display(self, bundle: dict[str, str], count: int | None) -> None:
        """Add a MIME bundle: an ``execute_result`` if it has an execution ``count``."""
        data = {
            kind: remove_surrogates(text)
            for kind, text in bundle.items()
            if MIME_TYPE.fullmatch(kind) and not kind.endswith("json")
        }
        output: dict[str, Any] = {"output_type": "display_data", "data": data, "metadata": {}}
        if count is not None:
            output |= {"output_type": "execute_result", "execution_count": abs(int(count))}
        self._add(output, sum(len(kind) + len(text) for kind, text in data.items()))

    def finish(self, error: KernelError | None) -> list[dict[str, Any]]:
        if self.is_truncated:
            self.items.append({"output_type": "stream", "name": "stderr", "text": TRUNCATED})
        if error is not None:
            if not isinstance(error, Raised):
                error = Raised(type(error).__name__, str(error))
            output = {"output_type": "error", "ename": error.ename, "evalue": error.evalue}
            lines = [*error.traceback, f"{error.ename}: {error.evalue}"]
            self.items.append({**output, "traceback": lines})
        return self.items

    def _add(self, output: dict[str, Any], size: int) -> None:
        if size > self.remaining_size or len(self.items) >= MAX_OUTPUTS:
            self.is_truncated = True
        else:
            self.remaining_size -= size
            self.items.append(output)
