"""Settings for every test."""

import os

import pytest
from hypothesis import settings

pytest_plugins = ["tests.support.bayes.fixtures"]

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # pytest-xdist already runs a worker on each core

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Mark every test outside tests/unit as slow, before ``-m`` selects tests."""
    unit_directory = config.rootpath / "tests" / "unit"
    for item in items:
        if not item.path.is_relative_to(unit_directory):
            item.add_marker(pytest.mark.slow)


def pytest_sessionfinish(session):
    """With MISSINGKIT_NO_SKIPS set, as in CI, a skipped test fails the run."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("MISSINGKIT_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nTests were skipped, which MISSINGKIT_NO_SKIPS forbids.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
