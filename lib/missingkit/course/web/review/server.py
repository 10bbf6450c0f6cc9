"""Serves the review page on the loopback interface, with token authentication."""

import asyncio
import errno
import hashlib
import secrets
import signal
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError
from tornado import httpserver, netutil, web

from missingkit.course.errors import CourseError
from missingkit.course.gradebook.merging import Edit
from missingkit.course.nbgrader_adapter.backups import back_up_gradebook
from missingkit.course.web.review.homework_review import HomeworkReview
from missingkit.course.web.review.page import render_page

ADDRESS = "127.0.0.1"
DEFAULT_PORTS = range(20_000, 30_000)
BACKUP_INTERVAL_SECONDS = 300
MAX_REQUEST_BYTES = 20_000_000
FORBIDDEN_MESSAGE = "Open the address that `missingkit review` printed."

EDITS: TypeAdapter[list[Edit]] = TypeAdapter(list[Edit])


class _Handler(web.RequestHandler):
    def initialize(self, review: HomeworkReview, fragments: dict[str, str]) -> None:
        self.review, self.fragments = review, fragments

    def set_default_headers(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.set_header("Referrer-Policy", "no-referrer")
        self.set_header("X-Frame-Options", "DENY")
        self.set_header("X-Content-Type-Options", "nosniff")

    def prepare(self) -> None:
        token = self.get_query_argument("token", "")
        if not secrets.compare_digest(token.encode(), self.settings["token"].encode()):
            raise web.HTTPError(403)

    def log_exception(self, kind: Any, error: BaseException | None, traceback: Any) -> None:
        if not isinstance(error, CourseError | ValidationError):
            super().log_exception(kind, error, traceback)

    def write_error(self, status_code: int, **details: Any) -> None:
        error = details.get("exc_info", [None, None])[1]
        if isinstance(error, ValidationError):
            self.set_status(400)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(FORBIDDEN_MESSAGE if status_code == 403 else str(error))


class _PageHandler(_Handler):
    def get(self) -> None:
        self.review.reload_if_regraded()
        content = self.review.build_content(self.review.answers)
        self.fragments.update(content["fragments"])
        # The page requests each image when it needs it.
        content["fragments"] = {k: v for k, v in content["fragments"].items() if "<img" not in v}
        session = {"scope": self.settings["scope"], "grader": self.settings["grader"]}
        state = self.review.read_state()
        self.write(render_page(content | session | {"is_exported": False, "state": state}))


class _EditHandler(_Handler):
    def post(self) -> None:
        if edits := EDITS.validate_json(self.request.body):
            self.review.reload_if_regraded()
        results, state = self.review.merge_edits(edits)
        outcomes = {f"{each.edit.session}/{each.edit.target}": each.outcome for each in results}
        self.write({"outcomes": outcomes, "state": state})


class _FragmentHandler(_Handler):
    def get(self) -> None:
        self.write({key: self.fragments.get(key) for key in self.get_query_arguments("id")})


class _StudentHandler(_Handler):
    def get(self) -> None:
        self.write({key: self.review.students.get(key) for key in self.get_query_arguments("id")})


def serve_review(
    review: HomeworkReview,
    grader: str,
    port: int | None,
    open_browser: bool,
    announce: Callable[[str], None],
) -> None:
    """Serve ``review`` until SIGINT or SIGTERM. ``announce`` receives the URL.

    The default port depends only on the course and homework. A browser keeps unsent edits by
    origin, so it can send them to the next server.
    """
    scope = hashlib.sha256(ascii((str(review.course.root), review.homework)).encode()).hexdigest()
    port = DEFAULT_PORTS[int(scope, 16) % len(DEFAULT_PORTS)] if port is None else port
    try:
        sockets = netutil.bind_sockets(port, ADDRESS)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise CourseError(
            f"Port {port} is in use. If `missingkit review {review.homework}` is already running, "
            "open the address that it printed. Otherwise pass another --port."
        ) from error
    token, arguments = secrets.token_hex(24), {"review": review, "fragments": {}}
    application = web.Application(
        [
            ("/", _PageHandler, arguments),
            ("/edits", _EditHandler, arguments),
            ("/fragments", _FragmentHandler, arguments),
            ("/students", _StudentHandler, arguments),
        ],
        token=token,
        scope=scope[:32],
        grader=grader,
        log_function=lambda handler: None,  # a URL contains the token
    )

    async def run_server() -> None:
        httpserver.HTTPServer(application, max_body_size=MAX_REQUEST_BYTES).add_sockets(sockets)
        url = f"http://{ADDRESS}:{sockets[0].getsockname()[1]}/?token={token}"
        announce(url)
        if open_browser:
            asyncio.get_running_loop().run_in_executor(None, webbrowser.open, url)
        while True:
            await asyncio.sleep(BACKUP_INTERVAL_SECONDS)
            back_up_gradebook(review.course)

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        asyncio.run(run_server())
    back_up_gradebook(review.course)
