import os
from unittest import mock

import pytest

import missingkit as mk
from missingkit.bayes.cmdstan import get_cmdstan_status


@pytest.fixture
def cmdstan():
    """Skip where CmdStan would have to be downloaded, unless MISSINGKIT_CMDSTAN=1 allows that."""
    with mock.patch.dict(os.environ):  # setting it up changes the compiler's variables
        if not (os.environ.get("MISSINGKIT_CMDSTAN") == "1" or get_cmdstan_status().ready):
            pytest.skip("CmdStan is not set up. MISSINGKIT_CMDSTAN=1 lets the tests download it.")
        yield


@pytest.fixture(params=["embedded", "cmdstan"])
def engine(request):
    if request.param == "cmdstan":
        request.getfixturevalue("cmdstan")
    return request.param


@pytest.fixture(scope="session")
def weights():
    return mk.load_dataset("height_weight_mar")
