"""Finding and installing CmdStan."""

import os
import shutil

import numpy as np
import pandas as pd
import pytest

import missingkit as mk
from missingkit.bayes import cmdstan as toolchain
from tests.support.bayes.datasets import (
    Z,
)


@pytest.fixture
def isolated_directory(tmp_path, monkeypatch):
    """Simulate no CmdStan, an empty cache and no network."""

    def fail_download(*_):
        raise OSError("no route to the channel")

    monkeypatch.setenv("CMDSTAN", str(tmp_path / "own"))
    monkeypatch.setattr(toolchain, "CACHE", tmp_path / "cache")
    monkeypatch.setattr(toolchain, "_install_cmdstan", fail_download)
    return tmp_path


def test_status_downloads_nothing(isolated_directory):
    ready, message = toolchain.get_cmdstan_status()
    assert not ready and "no CmdStan" in message
    assert not (isolated_directory / "cache").exists()


@pytest.mark.parametrize(
    ("version", "tools", "message"),
    [
        (None, [], "no CmdStan,"),
        ("2.30.1", ["g++", "make"], "no CmdStan 2.37 or later"),
        ("2.39.0", ["make"], r"no C\+\+ compiler"),
        ("2.39.0", ["g++"], "no make"),
        ("2.39.0", ["g++", "make"], None),
    ],
)
def test_use_cmdstan_reports_unmet_requirement(
    version, tools, message, isolated_directory, monkeypatch
):
    if version:
        (isolated_directory / "own").mkdir()
        (isolated_directory / "own/makefile").write_text(f"CMDSTAN_VERSION := {version}\n", "utf-8")
    for name in "CXX", "MAKE":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(shutil, "which", lambda name: name in tools)
    if message:
        with pytest.raises(RuntimeError, match=f"{message}.*no route to the channel"):
            mk.use_cmdstan()
    else:
        mk.use_cmdstan()
        assert toolchain.get_cmdstan_status().ready and not (isolated_directory / "cache").exists()


@pytest.mark.slow
@pytest.mark.skipif(os.environ.get("MISSINGKIT_CMDSTAN") != "1", reason="It downloads CmdStan.")
def test_install_in_path_with_space_and_accent(cmdstan, tmp_path, monkeypatch):
    """The program's directory is not modified, as a read-only install requires."""
    home = tmp_path / "José Luis"
    (home / "my course").mkdir(parents=True)
    program = shutil.copy(mk.stan_file("linear"), home / "my course/linear.stan")
    monkeypatch.chdir(program.parent)
    monkeypatch.setenv("CMDSTAN", str(tmp_path / "absent"))
    monkeypatch.setattr(toolchain, "CACHE", home / "cache")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("missingkit.bayes.engines.sampling.ROOT", home)
    shutil.copytree(program.parent, home / "stan")
    data = pd.DataFrame({"y": [1.0, 2, 3, 4, 5, 6, 7, 8, 9, np.nan]})
    for engine in "cmdstan", "embedded":
        row = mk.fit_joint("y ~ 1", data, seed=1, engine=engine).summary().loc["Intercept"]
        assert abs(row["mean"] - 5) < Z * row["mcse"]
    assert os.listdir(home / "stan") == os.listdir(program.parent) == ["linear.stan"]
    shutil.rmtree(home / "cache")  # it is large
