"""Runs a student's code in a separate, confined process. See docs/confinement.md.

The modules here run in the grader and treat every message from a kernel as untrusted. Those in
``worker`` run in the kernel. Imports are lazy, so a `Launcher` can start before NumPy loads.
"""

lazy from missingkit.course.sandbox.batch import Call, Reply
lazy from missingkit.course.sandbox.errors import Banned, KernelError, Notice, Raised, TimedOut
lazy from missingkit.course.sandbox.kernel import CellResult, Kernel
lazy from missingkit.course.sandbox.launcher import PRELOAD, Launcher, create_launcher
lazy from missingkit.course.sandbox.limits import Limits
lazy from missingkit.course.sandbox.linux.confinement import Confinement, confinement_status
lazy from missingkit.course.sandbox.local import LocalKernel
lazy from missingkit.course.sandbox.serialization import Rng

__all__ = [
    "PRELOAD",
    "Banned",
    "Call",
    "CellResult",
    "Confinement",
    "Kernel",
    "KernelError",
    "Launcher",
    "Limits",
    "LocalKernel",
    "Notice",
    "Raised",
    "Reply",
    "Rng",
    "TimedOut",
    "confinement_status",
    "create_launcher",
]
