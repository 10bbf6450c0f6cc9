"""The HTTP routes, under the server's base URL. Each action runs in a worker thread."""

import asyncio
import json
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler, FileFindHandler
from jupyter_server.utils import url_path_join
from tornado import web

from missingkit.course.errors import CourseError
lazy from missingkit.course.web.student.actions import ACTIONS, CONCURRENT_ACTIONS, Request


class ActionHandler(APIHandler):
    """Runs an action. Every action is a POST, so that the server checks its XSRF token."""

    def initialize(self, lock: asyncio.Lock) -> None:
        self.lock = lock

    @web.authenticated
    @authorized(action="execute", resource="kernels")  # an action can run the student's code
    async def post(self, name: str) -> None:
        if name not in ACTIONS:
            raise web.HTTPError(404)
        root = Path(self.settings["server_root_dir"]).expanduser().resolve()
        target = self.get_query_argument("target", "", strip=False)
        request = Request(root, target, self.request.body)
        try:
            async with nullcontext() if name in CONCURRENT_ACTIONS else self.lock:
                reply = await asyncio.to_thread(ACTIONS[name], request)
        except (CourseError, OSError) as error:
            self.set_status(400)
            reply = {"message": str(error)}
        self.finish(json.dumps(reply))


def build_routes(base_url: str) -> list[Any]:
    static = {"path": str(Path(__file__).with_name("static")), "no_cache_paths": ["/"]}
    prefix = url_path_join(base_url, "missingkit")
    return [
        (rf"{prefix}/api/([\w-]+)", ActionHandler, {"lock": asyncio.Lock()}),
        (f"{prefix}/static/(.*)", FileFindHandler, static),
    ]
