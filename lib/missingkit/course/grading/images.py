"""Convert each image in a student's Markdown to an attachment that every renderer supports."""

import base64
import html
import mimetypes
import posixpath
import re
import unicodedata
from urllib.parse import unquote

from missingkit.course.io.file_tree import Files
from missingkit.course.io.sanitizing import BASE64, CAPTION_CHARACTERS, select_images

type Bundle = dict[str, str]  # base64 content by MIME type

IMAGE = re.compile(
    r"""
      !\[ (?P<caption> (?:(?!!\[).){0,1000}? ) \]\( (?P<inline> (?:[^()\n]|\([^()\n]*+\))*+ ) \)
    | <img\s [^<>]{0,1000}? src \s*=\s* (?P<tag> "[^"<>]*+" | '[^'<>]*+' | [^\s<>]++ ) [^<>]*+ >
    | ^\[ [^\]\n]{1,200} \]: [ ]* (?P<definition> <? (?:attachment|data): .* )
    """,
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
DATA_URL = re.compile(r"data:(image/[\w+.-]+);base64,(.*)", re.DOTALL)


def attach_images(
    source: str, attachments: dict[str, Bundle], files: Files, directory: str = "."
) -> tuple[str, dict[str, Bundle], list[str]]:
    """Rewrite each image as ``![caption](attachment:picture-N)``.

    Images may be attached, inline data URLs, or ``files`` relative to ``directory``. Attachments
    that ``source`` does not reference are appended. Returns the new source, the new attachments,
    and the names of the images that cannot be shown.
    """
    bundles = {f"attachment:{name}": bundle for name, bundle in attachments.items()}
    targets_by_key = {_normalize_target(target): target for target in bundles}
    targets_by_key |= {target: target for target in bundles}  # a name may itself contain %20
    renamed: dict[str, str] = {}
    attached: dict[str, Bundle] = {}
    unavailable: list[str] = []

    def format_image(target: str, caption: str) -> str | None:
        if target not in renamed:
            bundle = bundles.get(target) or _load_image(target, files, directory)
            renamed[target] = f"picture-{len(renamed) + 1}"
            if images := select_images(_encode_svg(bundle)):
                attached[renamed[target]] = images
            else:
                unavailable.append(target.removeprefix("attachment:")[:80])
        if renamed[target] not in attached:
            return None
        caption = re.sub(f"[^{CAPTION_CHARACTERS}]", " ", caption).strip()[:200]
        return f"![{caption}](attachment:{renamed[target]})"

    def replace_image(match: re.Match[str]) -> str:
        target = match["inline"] or (match["tag"] or "").strip("\"'") or match["definition"] or ""
        target = re.sub(r"""\s(?:"[^"]*"|'[^']*')$""", "", target.strip()).strip().strip("<>")
        if target not in bundles:
            target = targets_by_key.get(_normalize_target(target), target)
        return format_image(target, match["caption"] or "") or match[0]

    source = IMAGE.sub(replace_image, source)
    for target in bundles:
        if target not in renamed and (image := format_image(target, "")):
            source += f"\n\nAttached, but not placed in the text:\n\n{image}"
    return source, attached, unavailable


def _normalize_target(target: str) -> str:
    return unicodedata.normalize("NFC", unquote(html.unescape(re.sub(r"\\(?=\W)", "", target))))


def _load_image(target: str, files: Files, directory: str) -> Bundle:
    if match := DATA_URL.fullmatch(target):
        return {match[1]: match[2]}
    path = posixpath.normpath(posixpath.join(directory, _normalize_target(target)))
    content = files.get(path) or files.get(posixpath.basename(path))  # platforms drop directories
    mime_type = mimetypes.guess_file_type(path)[0]
    return {mime_type: base64.b64encode(content).decode()} if content and mime_type else {}


def _encode_svg(bundle: Bundle) -> Bundle:
    """nbformat allows an SVG attachment to be text, which a data URL cannot hold as it is."""
    svg = bundle.get("image/svg+xml", "")
    if not svg or BASE64.fullmatch(svg):
        return bundle
    return bundle | {"image/svg+xml": base64.b64encode(svg.encode()).decode()}
