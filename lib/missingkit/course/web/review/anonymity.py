"""Redacts students' names and ids from text, and identifying data from images."""

import base64
import html
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import permutations

import regex
from PIL import Image, ImageOps

from missingkit.course.roster.person import normalize_name

REPLACEMENT = "[name]"
MAX_SEPARATOR_LENGTH = 5  # characters between two words of one name
MIN_OWN_DIGITS, MIN_OTHER_DIGITS = 3, 6  # a shorter number is more likely a result than an id

# One ideograph, one number, or one word of a name in camel case.
TOKEN = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]\p{M}*|\d+(?:\.\d+)?"
    r"|(?:\p{Lu}\p{M}*)+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|[\p{L}\p{M}]+"
)
EMAIL_ADDRESS = re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.(?!T\b)[a-zA-Z]{2,}\b")
ANSI_ESCAPE = re.compile(r"\x1b\[[\d;]*m")

type Words = tuple[str, ...]


@lru_cache(maxsize=4096)  # a class's notebooks share most of their outputs
def split_words(text: str) -> Words:
    """Return the tokens of ``text``, without case or accents."""
    return tuple(map(_normalize_word, TOKEN.findall(text)))


_normalize_word = lru_cache(maxsize=65_536)(normalize_name)


@dataclass
class _Identifier:
    """The students whom one sequence of words identifies, by the way that it does."""

    full_name: set[str] = field(default_factory=set)
    name_part: set[str] = field(default_factory=set)
    key: set[str] = field(default_factory=set)


class Redactor:
    """Replaces the names and keys of a class by `REPLACEMENT`.

    A full name is always replaced. A single name or a key is kept if it also occurs in
    ``homework_text`` with the same case, as "Rubin" and "will" do.
    """

    def __init__(
        self,
        names: Mapping[str, Iterable[str]],
        keys: Mapping[str, Iterable[str]],
        homework_text: str,
    ) -> None:
        self.vocabulary = set(re.findall(r"[^\W_]+", homework_text))
        self.identifiers: dict[Words, _Identifier] = defaultdict(_Identifier)
        for student, student_names in names.items():
            for name in student_names:
                self._add_name(student, name)
        for student, student_keys in keys.items():
            for key in student_keys:
                for variant in (key, key.partition("@")[0], key.lstrip("0")):
                    self.identifiers[split_words(variant)].key.add(student)
        self.identifiers.pop((), None)
        self.first_words = {words[0] for words in self.identifiers}
        self.max_word_count = max(map(len, self.identifiers), default=0)

    def redact_text(self, text: str, author: str) -> str:
        """Return ``text``, which is by or about the student ``author``, without identifiers."""
        text = ANSI_ESCAPE.sub("", text)
        text = EMAIL_ADDRESS.sub(REPLACEMENT, text) if "@" in text else text
        words = split_words(text)
        if self.first_words.isdisjoint(words):
            return text
        spans = [match.span() for match in TOKEN.finditer(text)]
        pieces, position = [], 0
        for index, word in enumerate(words):
            if word not in self.first_words or spans[index][0] < position:
                continue
            for stop in range(min(index + self.max_word_count, len(words)), index, -1):
                identifier = self.identifiers.get(words[index:stop])
                if identifier and self._is_match(identifier, text, spans[index:stop], author):
                    pieces += [text[position : spans[index][0]], REPLACEMENT]
                    position = spans[stop - 1][1]
                    break
        return "".join(pieces) + text[position:]

    def has_identifier(self, text: str, author: str) -> bool:
        return self.redact_text(text, author).count(REPLACEMENT) > text.count(REPLACEMENT)

    def _is_match(
        self, identifier: _Identifier, text: str, spans: list[tuple[int, int]], author: str
    ) -> bool:
        gaps = zip(spans, spans[1:], strict=False)
        if any(right[0] - left[1] > MAX_SEPARATOR_LENGTH for left, right in gaps):
            return False
        matched = text[spans[0][0] : spans[-1][1]]
        if identifier.full_name and (len(spans) > 1 or matched not in self.vocabulary):
            return True
        if matched in self.vocabulary:
            return False
        if matched.replace(".", "").isdigit():
            min_digits = MIN_OWN_DIGITS if author in identifier.key else MIN_OTHER_DIGITS
            return matched.isdigit() and len(matched) >= min_digits
        if author in identifier.name_part or (identifier.key and " " not in matched):
            return True
        is_common = matched.lower() in self.vocabulary
        return bool(identifier.name_part) and not matched.islower() and not is_common

    def _add_name(self, student: str, name: str) -> None:
        # An emoji's variation selector is a token, which normalizes to "".
        parts = [words for part in re.split(r"[\s,-]+", name) if any(words := split_words(part))]
        for part in parts:
            if len("".join(part)) > 1 or not part[0].isascii():
                self.identifiers[part].name_part.add(student)
                self.identifiers[("".join(part),)].name_part.add(student)
        for first, second in permutations(parts[:6], 2):
            self.identifiers[first + second].full_name.add(student)
            self.identifiers[("".join(first), "".join(second))].full_name.add(student)
            self.identifiers[("".join(first + second),)].full_name.add(student)
            self.identifiers[("".join(first)[0] + "".join(second),)].name_part.add(student)
        if len(parts) > 2:
            self.identifiers[split_words(name)].full_name.add(student)
            self.identifiers[(normalize_name(name),)].full_name.add(student)


def anonymize_images(bundle: Mapping[str, str], redactor: Redactor, author: str) -> dict[str, str]:
    """Return the images of ``bundle`` without metadata. An SVG with a name in it is omitted."""
    images: dict[str, str] = {}
    for mime_type, data in bundle.items():
        try:
            if mime_type == "image/svg+xml":
                text = html.unescape(base64.b64decode(data).decode())
                images |= {} if redactor.has_identifier(text, author) else {mime_type: data}
            elif mime_type.startswith("image/"):
                images |= _remove_metadata(data)
        except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
            continue  # an image that cannot be decoded cannot be checked
    return images


@lru_cache(maxsize=256)
def _remove_metadata(data: str) -> dict[str, str]:
    with Image.open(io.BytesIO(base64.b64decode(data))) as original:
        image_format, mode = ("jpeg", "RGB") if original.format == "JPEG" else ("png", "RGBA")
        image = ImageOps.exif_transpose(original).convert(mode)
    image.info = {}
    image.save(buffer := io.BytesIO(), image_format)
    return {f"image/{image_format}": base64.b64encode(buffer.getvalue()).decode()}
