import textwrap

import pytest

from missingkit.course.sandbox import Launcher, Limits, LocalKernel, confinement_status
from tests.support.sandbox import run_cell

LIMITS = Limits(memory_mb=400, processes=16, disk_mb=8, output_kb=200)
IMPORTS = "import os, sys, time\nimport numpy as np\nimport pandas as pd"


@pytest.fixture(scope="session")
def launcher():
    """A launcher that is confined where the machine supports it."""
    preload = ["scipy.stats", "stanli"]
    with Launcher(confinement_status().available, LIMITS, preload=preload) as launcher:
        yield launcher


@pytest.fixture
def kernel(launcher, tmp_path):
    with launcher.start(tmp_path) as kernel:
        assert kernel.run(IMPORTS).error is None
        yield kernel


@pytest.fixture(params=["kernel", "local"])
def create_kernel(request):
    """Return a function that runs its source in a `Kernel` or a `LocalKernel`, and returns that."""

    def run_source(source):
        source = "import numpy as np, pandas as pd\n" + textwrap.dedent(source)
        if request.param == "local":
            exec(source, namespace := {"__name__": "__main__"})
            return LocalKernel(namespace)
        run_cell(kernel := request.getfixturevalue("kernel"), source)
        return kernel

    return run_source
