"""The POSIX launcher, with a PATH of mocks: no real curl, wget or uv can be reached."""

import shutil
import subprocess

import pytest

from missingkit._utils.resources import PACKAGE

MOCK_INSTALLER = """\
mkdir -p "$UV_INSTALL_DIR"
printf '#!/bin/sh\\necho "uv $* in $PWD"\\n' > "$UV_INSTALL_DIR/uv"
chmod +x "$UV_INSTALL_DIR/uv"
"""


@pytest.fixture
def root(tmp_path):
    for name in ("bin", "my course"):
        (tmp_path / name).mkdir()
    for name in ("sh", "dirname", "mkdir", "chmod", "cat"):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    (tmp_path / "installer").write_text(MOCK_INSTALLER)
    write_mock(tmp_path, "curl", 'echo "$*" > "$HOME/requested"; cat "$HOME/installer"')
    shutil.copy(PACKAGE / "course/editions/launchers/start.sh", tmp_path / "my course")
    (tmp_path / "my course" / "pyproject.toml").touch()
    return tmp_path


def write_mock(root, name, script):
    (root / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
    (root / "bin" / name).chmod(0o755)


def run_launcher(root, typed, **variables):
    environment = {"PATH": str(root / "bin"), "HOME": str(root), **variables}
    command = [root / "bin" / "sh", root / "my course" / "start.sh"]
    return subprocess.run(
        command, input=typed, env=environment, capture_output=True, text=True
    ).stdout


@pytest.mark.parametrize("typed", ["n\n", "\n", "", "yesterday\n"])
def test_nothing_is_downloaded_without_consent(root, typed):
    output = run_launcher(root, typed)

    assert "Install uv now?" in output and "Nothing was installed" in output
    assert not (root / "requested").exists()


@pytest.mark.parametrize("typed", ["y\n", "Yes \n"])
def test_uv_is_installed_once_after_consent(root, typed):
    expected = f"uv run missingkit lab in {root / 'my course'}"

    assert expected in run_launcher(root, typed)
    second_output = run_launcher(root, "")
    assert expected in second_output and "Install uv" not in second_output


def test_interrupted_download_is_not_run(root):
    write_mock(root, "curl", 'cat "$HOME/installer"; exit 18')
    write_mock(root, "wget", "exit 4")

    assert "could not be installed" in run_launcher(root, "y\n")
    assert not (root / ".local").exists()


def test_double_click_opens_one_terminal(root):
    write_mock(root, "xterm", 'echo "opened with $1"; shift; exec "$@"')

    output = run_launcher(root, "y\n", DISPLAY="mock")

    assert output.count("opened with -e") == 1 and "uv run missingkit lab in" in output


def test_launcher_outside_handout_says_to_unpack(root):
    (root / "my course" / "pyproject.toml").unlink()

    assert "Unpack the whole ZIP" in run_launcher(root, "y\n")
