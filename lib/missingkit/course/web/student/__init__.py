"""The Jupyter Server extension behind the home page and the Check and Submit buttons.

The wheel enables it with ``server_config.json``, and installs ``labextensions/``, which loads the
JupyterLab plugin in ``static/``. Those files are plain JavaScript modules: there is no build step.
"""

from typing import Any

lazy from missingkit.course.web.student.handlers import build_routes


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.web_app.add_handlers(".*$", build_routes(server.base_url))
