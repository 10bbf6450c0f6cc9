"""Measures a whole command, from the start of its process."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Measurement:
    wall_seconds: float
    cpu_seconds: float  # of the command and the child processes that it waited for
    peak_megabytes: float  # the proportional set size of the command and all its descendants
    output: str


def measure_command(program, *arguments, cwd=None, sample_memory=True):
    """Run a command, and exit with its output if it fails."""
    command = [str(each) for each in (program, *arguments)]
    environment = os.environ | {"PATH": f"{Path(program).parent}{os.pathsep}{os.environ['PATH']}"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    samples, finished = [0], threading.Event()

    def sample_until_finished():
        # A long command is sampled less often, so that sampling does not slow it.
        while sample_memory and not finished.wait(min(0.5, (time.perf_counter() - start) / 30)):
            with suppress(psutil.Error):
                members = [process, *process.children(recursive=True)]
                usages = [member.memory_full_info() for member in members]
                samples.append(sum(getattr(usage, "pss", usage.uss) for usage in usages))

    start, start_times = time.perf_counter(), os.times()
    process = psutil.Popen(
        command, cwd=cwd, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    threading.Thread(target=sample_until_finished, daemon=True).start()
    output = process.communicate()[0].decode(errors="replace")
    wall_seconds = time.perf_counter() - start
    finished.set()
    if process.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{output}")
    cpu_seconds = sum(os.times()[2:4]) - sum(start_times[2:4])
    return Measurement(wall_seconds, cpu_seconds, max(samples) / 2**20, output)
