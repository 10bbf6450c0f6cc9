"""An IPython shell that behaves like a notebook's kernel, and sends its output to the grader."""

import ast
import base64
import builtins
import copy
import getpass
import io
import re
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, NoReturn

import pandas as pd
from IPython.core.compilerop import CachingCompiler
from IPython.core.displayhook import DisplayHook
from IPython.core.displaypub import DisplayPublisher
from IPython.core.error import StdinNotImplementedError
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from missingkit.course.sandbox.outputs import MAX_LINES
from missingkit.course.sandbox.worker.connection import CELL_PREFIX, Connection
from missingkit.course.sandbox.worker.notices import MISSING_ERRORS, report_missing_dependency

INSTALLERS = ("pip", "uv", "conda", "mamba", "micromamba")
INSTALL_COMMAND = re.compile(rf"\b({'|'.join(INSTALLERS)})3?\s.*\b(install|uninstall|add|remove)\b")
DENIAL_MESSAGE = re.compile("Permission denied|Operation not permitted|resolve host")


class Stream(io.TextIOBase):
    """Standard output or error."""

    encoding = "utf-8"

    def __init__(self, shell: Shell, name: str) -> None:
        self.shell, self.name = shell, name

    def writable(self) -> bool:
        return True

    def write(self, text: str) -> int:
        if self.shell.remaining_text > 0 and self.shell.remaining_lines > 0 and text:
            retained = text[: self.shell.remaining_text]
            self.shell.remaining_text -= len(retained)
            self.shell.remaining_lines -= retained.count("\n")
            self.shell.connection.send("stream", self.name, retained)
        return len(text)

    def fileno(self) -> int:
        return 1 if self.name == "stdout" else 2

    def close(self) -> None:
        """Do nothing: later cells still need the stream."""


class Publisher(DisplayPublisher):
    def publish(self, data: Any, *args: Any, **kwargs: Any) -> None:
        self.shell.send_display(data, None)

    def clear_output(self, wait: bool = False) -> None:
        if self.shell.max_output:
            self.shell.connection.send("clear")


class ResultHook(DisplayHook):
    shell: Any

    def write_output_prompt(self) -> None:
        pass

    def write_format_data(self, format_dict: Any, md_dict: Any = None) -> None:
        self.shell.send_display(format_dict, self.prompt_count)

    def finish_displayhook(self) -> None:
        self._is_active = False


class Compiler(CachingCompiler):
    def get_code_name(self, raw_code: str, transformed_code: str, number: int) -> str:
        return f"{CELL_PREFIX}{number}"


class Shell(InteractiveShell):
    connection: Connection
    max_output = 0  # in characters, for the running cell; 0 sends nothing
    remaining_text = remaining_lines = 0
    display_formatter: Any
    remaining_statements: int | None = None
    has_environment_error = False  # in any cell so far

    def run_source(
        self, source: str, max_output: int, plots: bool, statement_count: int | None
    ) -> None:
        """Run a cell, or its first ``statement_count`` statements, and raise its error if any."""
        # Send slightly more than the grader retains, so that it can detect truncation.
        self.max_output, self.remaining_text = max_output, max_output // 10 + 1 if max_output else 0
        self.remaining_statements = statement_count
        self.remaining_lines = MAX_LINES + 1
        self._enable_plots(plots)
        try:
            self.run_cell(source, store_history=True).raise_error()
        finally:
            self.max_output = self.remaining_text = 0

    @contextmanager
    def suppress_plots(self) -> Iterator[None]:
        """Disable figure rendering, and close all figures on exit."""
        self._enable_plots(False)
        try:
            yield
        finally:
            if pyplot := sys.modules.get("matplotlib.pyplot"):
                with suppress(Exception):
                    pyplot.close("all")

    def _enable_plots(self, plots: bool) -> None:
        for kind in ("image/png", "image/jpeg", "image/svg+xml", "application/pdf"):
            self.display_formatter.formatters[kind].enabled = plots

    def send_display(self, bundle: dict[str, Any], count: int | None) -> None:
        data = {}
        for kind, content in bundle.items() if self.max_output else ():
            if isinstance(content, bytes):
                content = base64.b64encode(content).decode("ascii")
            if isinstance(content, str):
                data[kind] = content[: self.max_output + 1]
        if data:
            self.connection.send("display", data, count)

    def transform_ast(self, node: Any) -> Any:
        """Split each top-level ``import a, b``, so that a missing ``a`` does not lose ``b``."""
        node = super().transform_ast(node)
        node.body = [*_split_import(statement) for statement in node.body]
        return node

    async def run_code(self, code_obj: Any, result: Any = None, **kwargs: Any) -> bool:
        """Run one top-level statement. Return True if the cell should stop.

        The cell continues after an error that the student's own environment may not raise, such
        as a failed ``import google.colab``, and after the NameErrors that follow from it.
        """
        earlier_error = result and result.error_in_exec
        if not await self._run_statement(code_obj, result, **kwargs):
            return False
        error = result and result.error_in_exec
        if error is earlier_error:
            return True
        if isinstance(error, (*MISSING_ERRORS, OSError)):
            self.has_environment_error = True
            report_missing_dependency(self.connection, error)
        elif not (self.has_environment_error and isinstance(error, NameError)):
            return True
        result.error_in_exec = earlier_error or error
        return False

    async def _run_statement(self, *args: Any, **kwargs: Any) -> bool:
        if self.connection.is_interruptible:  # a cell within a cell, as under %%capture
            return await super().run_code(*args, **kwargs)
        if self.remaining_statements is not None:
            if self.remaining_statements == 0:
                return True
            self.remaining_statements -= 1
        self.connection.send("statement")
        try:
            self.connection.is_interruptible = True
            return await super().run_code(*args, **kwargs)
        finally:
            self.connection.is_interruptible = False

    def system(self, command: str) -> None:
        """Run ``!command``, unless it installs packages."""
        if INSTALL_COMMAND.search(command):
            return _skip_install(command)
        pipes: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = self.var_expand(command, depth=1)
        with subprocess.Popen(command, shell=True, errors="replace", **pipes) as process:
            while process.stdout and (text := process.stdout.readline(8192)):
                sys.stdout.write(text)
                if DENIAL_MESSAGE.search(text):
                    self.connection.send("notice", "denied", f"!{command}"[:200])
        self.user_ns["_exit_code"] = process.returncode

    def showtraceback(self, *args: Any, **kwargs: Any) -> None:
        """Do nothing: the grader formats errors."""

    showsyntaxerror = showindentationerror = showtraceback

    def ask_exit(self) -> NoReturn:
        raise SystemExit("exit() would stop the kernel")

    def enable_gui(self, gui: str | None = None) -> None:
        """Do nothing: every plot is inline."""

    def enable_matplotlib(self, gui: str | None = None) -> Any:
        return super().enable_matplotlib("inline")

    def init_virtualenv(self) -> None:
        """Do nothing: the kernel already runs in the grader's environment."""

    def _format_exception_for_storage(self, *args: Any, **kwargs: Any) -> dict[str, Any]:
        return {}  # IPython would spend a tenth of a second on a traceback for its history

    def _tee(self, channel: str) -> Any:
        return nullcontext()  # IPython would keep a copy of all that is printed


def _split_import(statement: ast.stmt) -> list[ast.stmt]:
    if isinstance(statement, ast.Import):
        return [copy.replace(statement, names=[alias]) for alias in statement.names]
    return [statement]


def _skip_install(line: str) -> None:
    print("Packages are not installed while a notebook is graded.")


def _reject_input(*args: object, **kwargs: object) -> NoReturn:
    raise StdinNotImplementedError("input() cannot be used while a notebook is graded")


def create_shell(connection: Connection) -> Shell:
    config = Config()
    config.HistoryManager.enabled = False
    config.InteractiveShell.colors = "nocolor"
    shell = Shell.instance(
        config=config,
        displayhook_class=ResultHook,
        display_pub_class=Publisher,
        compiler_class=Compiler,
    )
    shell.connection = connection
    warnings.filterwarnings("ignore", "To exit: use")
    shell.set_hook("show_in_pager", _display_page)
    for name in INSTALLERS:
        shell.register_magic_function(_skip_install, magic_name=name)
    sys.stdout, sys.stderr = Stream(shell, "stdout"), Stream(shell, "stderr")
    builtins.input = getpass.getpass = _reject_input
    pd.set_option("display.max_columns", 20)  # as pandas does in a notebook
    return shell


def _display_page(shell: Shell, data: dict[str, str] | str, **options: object) -> None:
    shell.send_display(data if isinstance(data, dict) else {"text/plain": data}, None)
