"""Render a graded notebook with formgrader's template."""

from pathlib import Path

from nbconvert import HTMLExporter
from nbgrader.server_extensions.formgrader import handlers

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
)


def render_formgrader_page(path):
    exporter = HTMLExporter(
        template_name="formgrade", extra_template_basedirs=[str(Path(handlers.template_path))]
    )
    return exporter.from_filename(str(path), {"index": 0, "total": 1, "base_url": ""})[0]
