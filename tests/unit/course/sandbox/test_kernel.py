"""A timeout, a crash or an exceeded limit fails only one cell or one call."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from missingkit.course.errors import CourseError
from missingkit.course.sandbox import KernelError, Launcher, Limits, TimedOut
from missingkit.course.sandbox.errors import Crashed, OutOfMemory, OverLimit
from tests.support.sandbox import needs_confinement, run_cell, run_failing_cell, wait_for_exit

FAILING_FUNCTIONS = """
import ctypes, mmap, signal, subprocess, threading

def spin():
    while True: pass
def sleep():
    time.sleep(1000)
def ignore_interrupts():
    while True:
        try:
            while True: pass
        except BaseException: pass
def loop_in_c():
    sum(range(10**15))
def print_forever():
    while True: print("x")
def exit_process():
    os._exit(0)
def segfault():
    ctypes.string_at(0)
def close_pipes():
    os.closerange(3, 256); time.sleep(1000)
def allocate():
    np.ones(10**9)
def leak_memory():
    global kept
    kept = []
    while True: kept.append(bytearray(10**7))
def map_memory():
    block = mmap.mmap(-1, 700 * 2**20)
    block[::4096] = b"x" * (len(block) // 4096)
    time.sleep(1000)
def allocate_in_children():
    code = "import time; x = b'x' * 250 * 2**20; time.sleep(1000)"
    [child.wait() for child in [subprocess.Popen([sys.executable, "-c", code]) for _ in range(4)]]
def start_processes():
    [subprocess.Popen(["sleep", "100"]) for _ in range(40)]
def start_threads():
    [threading.Thread(target=sleep).start() for _ in range(20)]
def write_large_file():
    with open("big", "wb") as file:
        while True: file.write(bytes(2**20))
def write_many_files():
    for i in range(1000): open(f"f{i}", "w").close()
def write_unlinked_files():
    global kept
    kept = [open(f"f{i}", "wb") for i in range(4)]
    for file in kept: os.remove(file.name); file.write(bytes(2**22))
def nest_directories():
    for i in range(2000): os.mkdir("d"); os.chdir("d")
"""
HANGS = dict.fromkeys(
    ["spin", "sleep", "ignore_interrupts", "loop_in_c", "print_forever"], TimedOut
)
CRASHES = dict.fromkeys(["exit_process", "segfault", "close_pipes"], Crashed)
EXCESSES = dict.fromkeys(
    ["allocate", "leak_memory", "map_memory", "allocate_in_children"], OutOfMemory
)
EXCESSES |= dict.fromkeys(
    ["start_processes", "start_threads", "write_large_file", "write_many_files"], OverLimit
)
EXCESSES |= dict.fromkeys(["write_unlinked_files", "nest_directories"], OverLimit)


@pytest.mark.slow
@needs_confinement
@pytest.mark.parametrize(("name", "expected"), (HANGS | CRASHES | EXCESSES).items())
def test_failure_affects_only_one_call(kernel, name, expected):
    run_cell(kernel, FAILING_FUNCTIONS)
    run_cell(kernel, "draw = np.random.default_rng().random(); os.mkdir('made')")
    run_cell(kernel, "def get_state(): return draw, os.listdir()")
    before = kernel.call("get_state")
    with pytest.raises(expected):
        kernel.call(name, timeout_seconds=0.2 if name in HANGS else None)
    assert kernel.call("get_state") == before


@pytest.mark.slow
@pytest.mark.parametrize("name", ["spin", "ignore_interrupts", "exit_process", "leak_memory"])
def test_statements_before_failure_keep_their_effects(kernel, name):
    run_cell(kernel, FAILING_FUNCTIONS)
    run_failing_cell(kernel, "a = 1; 1 / 0")
    cell = kernel.run(f"b = 2\nprint('so far')\n{name}()\nb = 3", 0.5 if name in HANGS else None)
    assert isinstance(cell.error, (HANGS | CRASHES | EXCESSES)[name])
    assert cell.outputs[0]["text"] == "so far\n"
    assert (kernel.read("a"), kernel.read("b")) == (1, 2)
    assert isinstance(run_failing_cell(kernel, "exit_process()"), Crashed)
    assert (kernel.read("a"), kernel.read("b")) == (1, 2)


@needs_confinement
def test_interruptible_timeout_keeps_process(kernel):
    run_cell(kernel, FAILING_FUNCTIONS)
    before = kernel.call("os:getpid")
    with pytest.raises(TimedOut, match="0.1 s"):
        kernel.call("spin", timeout_seconds=0.1)
    assert kernel.call("os:getpid") == before


def test_catching_interrupt_still_times_out(kernel):
    run_cell(kernel, "def f():\n    try: time.sleep(1000)\n    except BaseException: return 1")
    with pytest.raises(TimedOut):
        kernel.call("f", timeout_seconds=0.1)


def test_kernel_restarts_after_exit_between_calls(kernel):
    run_cell(kernel, "x = 1")
    process = kernel._watchdog.group.leader
    process.kill()
    assert wait_for_exit(process.pid)
    assert kernel.read("x") == 1


@pytest.mark.slow
@needs_confinement
@pytest.mark.parametrize(("status", "is_charged"), [("running", False), ("sleeping", True)])
def test_sleep_is_charged_and_cpu_wait_is_not(kernel, monkeypatch, status, is_charged):
    # To the watchdog, a kernel that is starved of processor time is runnable but uses no CPU.
    monkeypatch.setattr("psutil.Process.status", lambda process: status)
    error = kernel.run("time.sleep(1.2)", timeout_seconds=0.5).error
    assert isinstance(error, TimedOut) == is_charged


@needs_confinement
@pytest.mark.parametrize(
    "source",
    [
        "import subprocess\npid = subprocess.Popen(['sleep', '100'], start_new_session=True).pid",
        "pid = int(os.popen('nohup sleep 100 >/dev/null & echo $!').read())",
        "if (pid := os.fork()) == 0:\n    os.setsid(); time.sleep(100)",
        "pid = os.fork()",
    ],
)
def test_child_processes_are_killed_after_cell(kernel, source):
    run_cell(kernel, source)
    assert wait_for_exit(kernel.read("pid"))


@pytest.mark.slow
@needs_confinement
def test_close_removes_deep_directories(launcher, tmp_path):
    (tmp_path / "given.csv").touch()
    with launcher.start(tmp_path) as kernel:
        run_cell(kernel, "import os")
        run_failing_cell(kernel, "for i in range(3000): os.mkdir('d', 0o300); os.chdir('d')")
        pid = kernel.call("os:getpid")
    assert wait_for_exit(pid)
    assert [path.name for path in tmp_path.iterdir()] == ["given.csv"]


@pytest.mark.slow
@pytest.mark.parametrize("fork", [sys.platform == "linux", False])
def test_kernel_exits_when_grader_is_killed(tmp_path, fork):
    program = (
        "from missingkit.course.sandbox import Launcher\n"
        f"launcher = Launcher(confined=False, preload=[], fork={fork})\n"
        "kernel = launcher.start('.')\n"
        "print(kernel.call('os:getpid'), flush=True)\n"
        "kernel.run('while True: pass')"
    )
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as grader:
        pid = int(grader.stdout.readline())
        grader.kill()
    assert wait_for_exit(pid)


@pytest.mark.parametrize(
    "line",
    [
        b"not json",
        b'["done"]',
        b'["done","raised"]',
        b'["nonsense"]',
        b'["result",["array","|O","AAAAAAAAAAA=",1],[]]',
        b'["result",1,[]]\n["result",1,[]]',
        b'["done","banned","numpy.nothing"]',
        b"[" * 100_000,
    ],
    ids=lambda line: line[:20].decode(),
)
def test_forged_message_fails_only_one_call(kernel, line):
    forge = f"get_ipython().connection.channel.write({line!r} + b'\\n')"
    run_cell(kernel, f"x = 1\ndef f():\n    {forge}\n    return 2")
    with pytest.raises(KernelError):
        kernel.call("f")
    assert kernel.read("x") == 1


def test_kernels_run_concurrently(launcher, tmp_path):
    def restart_and_read(index):
        (directory := tmp_path / str(index)).mkdir()
        with launcher.start(directory) as kernel:
            run_cell(kernel, f"import os; x = {index}")
            kernel.run("os._exit(1)")
            return kernel.read("x")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(restart_and_read, range(8))) == list(range(8))


@pytest.mark.slow
def test_spawned_kernel_runs_and_enforces_limits(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    limits = Limits(memory_mb=200)
    with Launcher(False, limits, fork=False) as launcher, launcher.start(tmp_path, 5) as kernel:
        run_cell(kernel, "import os, sys, time, numpy as np, pandas as pd")
        run_cell(kernel, FAILING_FUNCTIONS + "draw = np.random.default_rng().random(), hash('a')")
        assert "image/png" in run_cell(kernel, "pd.Series([1, 2]).plot();")[0]["data"]
        assert kernel.call("os:getenv", ["TOKEN"]) is None
        before = kernel.read("draw")
        with pytest.raises(TimedOut):
            kernel.call("ignore_interrupts", timeout_seconds=0.2)
        assert kernel.read("draw") == before
        with pytest.raises(OutOfMemory):
            kernel.call("map_memory")


@needs_confinement
@pytest.mark.slow
def test_total_timeout_and_lost_fork_server(tmp_path):
    with Launcher(limits=Limits(total_seconds=0.3), preload=[]) as launcher:
        with launcher.start(tmp_path) as kernel:
            assert isinstance(
                run_failing_cell(kernel, "while True: pass", timeout_seconds=0.4), TimedOut
            )
            assert "all of its 0.3 s" in str(run_failing_cell(kernel, "1"))
        with launcher.start(tmp_path) as kernel:
            pid = kernel.call("os:getpid")
            launcher._fork_server.kill()
            assert wait_for_exit(pid)
            with pytest.raises(CourseError, match="could not be started"):
                kernel.run("1")


@needs_confinement
@pytest.mark.slow
def test_closing_launcher_raises_course_error_in_running_kernel(tmp_path):
    with ThreadPoolExecutor(1) as pool:
        with Launcher(preload=[]) as launcher:
            cell = pool.submit(launcher.start(tmp_path).run, "while True: pass")
        with pytest.raises(CourseError):
            cell.result()
    with pytest.raises(CourseError):
        launcher.start(tmp_path)
