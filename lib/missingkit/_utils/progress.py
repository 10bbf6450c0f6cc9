"""Progress bars, which appear after a delay of two seconds."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar

from tqdm import tqdm

_is_hidden = ContextVar("is_progress_hidden", default=False)


def track_progress[Item](
    items: Iterable[Item], description: str, total: int | None = None
) -> Iterable[Item]:
    """Iterate over ``items`` with a bar labelled ``description``."""
    if _is_hidden.get():
        return items
    stream = sys.stdout if "ipykernel" in sys.modules else sys.stderr  # Jupyter shows stderr in red
    return tqdm(items, desc=description, total=total, delay=2, leave=False, file=stream)


def hide_progress() -> AbstractContextManager[object]:
    """Suppress progress bars in a ``with`` block, for use inside a loop that displays one."""
    return _is_hidden.set(True)
