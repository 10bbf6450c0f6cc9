"""Searches files for the text of any solution, mark scheme or hidden check."""

import ast
import io
import re
import zipfile
from functools import cache

import nbformat

from missingkit._utils.resources import ROOT

HIDDEN = re.compile(
    r"BEGIN (?:SOLUTION|MARK SCHEME)[^\n]*\n(.*?)[^\n]*END (?:SOLUTION|MARK SCHEME)", re.S
)

# A shorter solution, such as `return np.mean(x)`, may be anywhere by chance. It is searched for
# together with the rest of its cell.
MIN_SECRET_LENGTH = 60


def remove_whitespace(text):
    return "".join(text.split())


@cache
def load_secrets():
    """Return the origin of each text that students must not receive, keyed without whitespace."""
    origins = {}
    for path in ROOT.glob("assignments/*/*.ipynb"):
        for cell in nbformat.read(path, 4).cells:
            metadata = cell.metadata.get("nbgrader", {})
            parts = [
                part
                for part in HIDDEN.findall(cell.source)
                if len(remove_whitespace(part)) > MIN_SECRET_LENGTH
            ]
            if metadata.get("solution"):
                parts += [cell.source, re.sub(r".*### (BEGIN|END) SOLUTION.*", "", cell.source)]
            origins |= {
                remove_whitespace(part): f"{path.name}: {metadata['grade_id']}" for part in parts
            }
    for path in ROOT.glob("assignments/*/checks.py"):
        source = path.read_text("utf-8")
        for node in ast.parse(source).body:
            text = remove_whitespace(ast.get_source_segment(source, node))
            # The self-checks declare the same questions, so a helper for that is no secret.
            if isinstance(node, ast.FunctionDef) and "Question(" not in text:
                origins[text] = f"{path.parent.name}/checks.py: {node.name}"
    return origins


def extract_texts(files):
    """Yield each file's name and text, with archives opened and notebooks decoded."""
    for name, content in files.items():
        if zipfile.is_zipfile(io.BytesIO(content)):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                yield from extract_texts(
                    {f"{name}/{e}": archive.read(e) for e in archive.namelist()}
                )
        elif name.endswith(".ipynb"):
            cells = nbformat.reads(content.decode(), 4).cells
            printed = [
                output.get("text", "") for cell in cells for output in cell.get("outputs", [])
            ]
            yield name, "\n".join([*(cell.source for cell in cells), *printed])
        else:
            yield name, content.decode(errors="replace")


def find_leaks(files):
    """Return the (file, secret) pairs among ``files``, which maps names to bytes."""
    return [
        (name, origin)
        for name, text in ((name, remove_whitespace(text)) for name, text in extract_texts(files))
        for secret, origin in load_secrets().items()
        if secret in text
    ]
