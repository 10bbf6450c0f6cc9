"""A person as a file describes them, and the normal forms in which people are compared."""

import re
import unicodedata
from dataclasses import dataclass, field

# Each kind of key is a column of roster.csv. "key", from a column of unknown meaning, and "id",
# a directory's name, may equal a key of any general kind. Every other kind is issued by a platform.
GENERAL_KINDS = ("username", "email", "number", "key")
USER_ID_KIND = "canvas"  # the one platform-issued key that instructors see, and so may type


@dataclass
class Person:
    name: str = ""
    keys: dict[str, str] = field(default_factory=dict)
    anonymous: bool = False

    def list_conflicting_kinds(self, other: Person) -> list[str]:
        """Return the kinds of key that both people have, with different values."""
        shared = self.keys.keys() & other.keys.keys()
        return [
            k for k in shared if normalize_key(k, self.keys[k]) != normalize_key(k, other.keys[k])
        ]

    def is_compatible_name(self, name: str) -> bool:
        """Return whether ``name`` is a variant of this person's, or either name is empty."""
        return not (name and self.name) or normalize_name(name) in list_name_variants(self.name)


def is_platform_kind(kind: str) -> bool:
    """Return whether a platform issues keys of this ``kind``, so that no person has two."""
    return kind not in ("id", *GENERAL_KINDS)


def is_homework_kind(kind: str) -> bool:
    """Return whether ``kind`` is "PLATFORM HOMEWORK", whose keys are valid for one homework."""
    return " " in kind


def normalize_key(kind: str, value: str) -> str:
    """Return ``value`` case-folded, without the zeros that a spreadsheet drops or adds."""
    value = unicodedata.normalize("NFC", value).casefold()
    value = re.sub(r"^(\d+)[.,]0+$", r"\1", value)
    return value.lstrip("0") if kind in ("number", "key") and value.isdigit() else value


def normalize_name(name: str) -> str:
    """Return the letters and digits of ``name``, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))


def list_name_variants(name: str) -> set[str]:
    """Return ``name`` normalized in each word order that a platform may use."""
    words = re.split(r"[\s,]+", name)
    return {normalize_name("".join(words[i:] + words[:i])) for i in range(len(words))} - {""}
