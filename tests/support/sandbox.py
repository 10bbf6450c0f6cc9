import textwrap
import time

import psutil
import pytest

from missingkit.course.sandbox import confinement_status

needs_confinement = pytest.mark.skipif(
    not confinement_status().available, reason=confinement_status().detail
)


def run_cell(kernel, source, **options):
    """Run a cell that must succeed, and return its outputs."""
    cell = kernel.run(textwrap.dedent(source), **options)
    assert cell.error is None, cell.error
    return cell.outputs


def run_failing_cell(kernel, source, **options):
    """Run a cell that must fail, and return its error."""
    cell = kernel.run(textwrap.dedent(source), **options)
    assert cell.error is not None
    assert cell.outputs[-1]["output_type"] == "error"
    return cell.error


def wait_for_exit(pid):
    """Return True if process ``pid`` has exited, or exits within 30 seconds."""
    for _ in range(3000):
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.01)
    return False
