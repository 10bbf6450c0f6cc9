"""Resource limits for a submission."""

from dataclasses import dataclass

MB = 2**20


@dataclass(frozen=True)
class Limits:
    """The resource limits of one kernel. docs/confinement.md says how each is measured.

    Parameters
    ----------
    seconds : float, default 30
        Timeout for one cell, or one batch of calls.
    memory_mb : int, default 2048
        Memory, in addition to that of the preloaded libraries.
    processes : int, default 64
        Number of processes and threads.
    disk_mb : int, default 200
        Total size of the files written.
    output_kb : int, default 1000
        Size of one cell's output.
    total_seconds : float, default 900
        Timeout for all cells and calls together.

    Examples
    --------
    >>> from missingkit.course.sandbox import Limits
    >>> Limits(seconds=5).memory_mb
    2048
    """

    seconds: float = 30
    memory_mb: int = 2048
    processes: int = 64
    disk_mb: int = 200
    output_kb: int = 1000
    total_seconds: float = 900
