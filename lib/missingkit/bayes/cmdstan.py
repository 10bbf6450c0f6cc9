"""Find or install CmdStan, and compile each Stan program once."""

import asyncio
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cmdstanpy
import platformdirs
from filelock import FileLock
lazy import rattler
lazy from rattler.shell import ActivationVariables, Shell, activate

MIN_VERSION = (2, 37)  # the oldest CmdStan that CmdStanPy supports
WINDOWS = sys.platform == "win32"
CACHE = platformdirs.user_cache_path("missingkit", appauthor=False) / "cmdstan"


class CmdStanStatus(NamedTuple):
    """Whether ``engine="cmdstan"`` works with no download, and the reason."""

    ready: bool
    message: str


def get_cmdstan_status() -> CmdStanStatus:
    """Report which CmdStan would be used. Nothing is downloaded or compiled."""
    if not (requirement := _find_unmet_requirement()):
        return CmdStanStatus(True, f"CmdStan is at {cmdstanpy.cmdstan_path()}.")
    if (CACHE / "variables.json").exists():
        return CmdStanStatus(True, f"CmdStan and its compiler are in {CACHE}.")
    return CmdStanStatus(
        False,
        f"This machine has no {requirement}. The first use of engine='cmdstan' downloads CmdStan "
        "and a compiler from conda-forge (about 210 MB). The default engine needs neither.",
    )


def use_cmdstan() -> None:
    """Configure CmdStanPy in this process, installing CmdStan if necessary.

    An existing CmdStan is used if a C++ compiler and ``make`` are available. Otherwise CmdStan and
    a compiler are installed from conda-forge in the user's cache directory, once (a 210 MB
    download), and their environment variables are set in ``os.environ``.

    Raises
    ------
    RuntimeError
        If the installation fails.

    Examples
    --------
    >>> import missingkit as mk
    >>> mk.use_cmdstan()  # doctest: +SKIP
    """
    if not (requirement := _find_unmet_requirement()):
        return
    CACHE.mkdir(parents=True, exist_ok=True)
    variables_path = CACHE / "variables.json"
    with FileLock(CACHE / "set-up.lock"):
        prefix = _create_safe_path(CACHE / "env")
        variables = json.loads(variables_path.read_text("utf-8")) if variables_path.exists() else {}
        if not variables.get("CMDSTAN", "").startswith(str(prefix)):
            try:
                variables = _install_cmdstan(CACHE / "env", prefix)
            except Exception as error:  # py-rattler's errors share no narrower base
                raise RuntimeError(
                    f"This machine has no {requirement}, and setting up CmdStan from conda-forge "
                    f"failed: {error}\nCheck the network, or use engine='embedded'."
                ) from error
            variables_path.write_text(json.dumps(variables), "utf-8")
    path = os.pathsep.join([variables["PATH"], os.environ.get("PATH", "")])
    os.environ.update(variables, PATH=path)


def compiled(code: str) -> cmdstanpy.CmdStanModel:
    """Compile a Stan program with CmdStan, caching the executable by the hash of its source.

    Parameters
    ----------
    code : str
        The program's source code.

    Returns
    -------
    cmdstanpy.CmdStanModel
        The compiled model.

    Examples
    --------
    >>> import missingkit as mk
    >>> from missingkit.bayes.cmdstan import compiled
    >>> model = compiled(mk.stan_file("linear").read_text("utf-8"))  # doctest: +SKIP
    """
    use_cmdstan()
    key = f"{cmdstanpy.cmdstan_path()} {cmdstanpy.cmdstan_version()} {code}"
    source = CACHE / "programs" / hashlib.sha256(key.encode()).hexdigest()[:16] / "program.stan"
    source.parent.mkdir(parents=True, exist_ok=True)
    executable = source.with_suffix(".exe" if WINDOWS else "")
    with FileLock(source.with_suffix(".lock")):
        if not source.exists():  # written last, so that an interrupted build is done again
            print("Compiling a Stan program (about half a minute, once).", flush=True)
            with tempfile.TemporaryDirectory() as directory:
                temporary_path = Path(directory, source.name)
                temporary_path.write_text(code, "utf-8")
                shutil.copy(cmdstanpy.compile_stan_file(temporary_path), executable)
                shutil.copy(temporary_path, source)
    return cmdstanpy.CmdStanModel(exe_file=executable)


def _find_unmet_requirement() -> str:
    """Return the name of the first unmet requirement of CmdStanPy, or "" if there is none."""
    try:
        cmdstanpy.cmdstan_path()
    except ValueError:
        return "CmdStan"
    if (cmdstanpy.cmdstan_version() or (0, 0)) < MIN_VERSION:
        return f"CmdStan {MIN_VERSION[0]}.{MIN_VERSION[1]} or later"
    compiler = (os.environ.get("CXX") or "g++").split()[0]
    if not (shutil.which(compiler) or shutil.which("clang++")):
        return "C++ compiler"
    if not any(map(shutil.which, [os.environ.get("MAKE", "make"), "mingw32-make"])):
        return "make"
    return ""


def _create_safe_path(directory: Path) -> Path:
    """Return an alias of ``directory`` without the spaces and non-ASCII letters that break make."""
    directory.mkdir(exist_ok=True)
    if WINDOWS:
        return Path(cmdstanpy.utils.windows_short_path(str(directory)))
    if re.fullmatch(r"[\w./-]+", str(directory), re.ASCII):
        return directory
    key = hashlib.sha256(os.fsencode(directory)).hexdigest()[:12]
    link = Path(tempfile.gettempdir(), f"missingkit-{key}")
    if not link.is_symlink():
        link.symlink_to(directory)
    if link.lstat().st_uid != os.getuid() or link.readlink() != directory:
        raise RuntimeError(f"{link} must be your symlink to {directory}. Set another TMPDIR.")
    return link


def _install_cmdstan(directory: Path, prefix: Path) -> dict[str, str]:
    """Install CmdStan in ``directory``, aliased as ``prefix``, and return its variables."""

    async def install_packages() -> None:
        specs = [f"cmdstan >={MIN_VERSION[0]}.{MIN_VERSION[1]}"]
        virtual_packages = rattler.VirtualPackage.detect()
        packages = await rattler.solve(["conda-forge"], specs, virtual_packages=virtual_packages)
        await rattler.install(
            packages, directory, alternative_target_prefix=prefix, show_progress=False
        )

    print("Setting up CmdStan and a compiler from conda-forge (about 210 MB, once).", flush=True)
    shutil.rmtree(directory)
    directory.mkdir()
    with ThreadPoolExecutor(1) as executor:  # a notebook's main thread already runs an event loop
        executor.submit(asyncio.run, install_packages()).result()
    return _read_activation_variables(prefix)


def _read_activation_variables(prefix: Path) -> dict[str, str]:
    """Return the variables that activation sets. PATH has only the entries under ``prefix``."""
    shell = Shell.cmd_exe if WINDOWS else Shell.bash
    script = prefix / ("activate.bat" if WINDOWS else "activate.sh")
    dump_code = "import json, os; print(json.dumps(dict(os.environ)))"
    activation = activate(prefix, ActivationVariables(), shell).script
    script.write_text(f'{activation}\n"{sys.executable}" -c "{dump_code}"', "utf-8")
    command = ["cmd", "/q", "/c", str(script)] if WINDOWS else ["bash", str(script)]
    output = subprocess.run(command, capture_output=True, check=True).stdout
    variables = json.loads(output.splitlines()[-1])
    paths = [part for part in variables["PATH"].split(os.pathsep) if part.startswith(str(prefix))]
    ignored = ("_", "PWD", "SHLVL", "CONDA_SHLVL", "CONDA_PREFIX")
    changed = {k: v for k, v in variables.items() if os.environ.get(k) != v and k not in ignored}
    return changed | {"PATH": os.pathsep.join(dict.fromkeys(paths))}
