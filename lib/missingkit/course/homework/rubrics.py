"""Converts the text of a mark scheme to rubric items."""

import hashlib
import re
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

MAX_TEXT_LENGTH = 20_000

type Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]

NUMBER = r"[+−-]?(?:\d+(?:[.,]\d+)?|\.\d+|½)"
UNIT = r"(?:points?|pts?|marks?)\b"
BULLET = re.compile(r"^\s*(?:[-*+•]|\d+[.)])\s+")
SENTENCE_BREAK = re.compile(r"(?<=[.?!])\s+(?=[A-Z\"“])")
LEADING_POINTS = re.compile(
    rf"""(?: ^ (?P<label> \(?[a-z]\)[ ] )? | (?<=[.;?!][ ]) | (?<=[.?!]["”)][ ]) )
    [*_]* (?: [(\[] (?P<bracketed>{NUMBER}) \s* (?:{UNIT})? [)\]]
            | (?P<plain>{NUMBER}) \s* {UNIT}
            | (?P<signed>[+−-]\d+(?:\.\d+)?) (?=[:\s])
            | ^ (?P<bare>{NUMBER}) \s* (?=[:|]) )
    [*_]* \s* (?: [:–—-] [*_]* \s+ | for\s+ (?!each) )?""",
    re.VERBOSE | re.IGNORECASE,
)
TRAILING_POINTS = re.compile(
    rf"""[*_]* (?: [(\[] (?P<bracketed>{NUMBER}) \s* (?:{UNIT})? [)\]]
                 | (?<![\w.]) (?P<plain>{NUMBER}) \s* {UNIT}
                 | \| \s* (?P<signed>{NUMBER}) \s* (?=\|?$)
                 | :[ ] (?P<bare>{NUMBER}) $ )
    [*_]* (?: \s* [.;,|] \s* | \s*$ )""",
    re.VERBOSE | re.IGNORECASE,
)
AWARD = re.compile(
    rf"^(?:(?:award|give)|(?P<deduction>deduct|subtract|minus)) ({NUMBER})(?: {UNIT})? (?:for )?",
    re.IGNORECASE,
)
REPETITIONS = {"two": 2, "three": 3, "four": 4, "five": 5}


class RubricItem(BaseModel):
    """One criterion. Students see ``text``; only graders see ``note``."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    points: float = Field(ge=-1e6, le=1e6)
    text: Text
    note: Text = ""
    is_deleted: bool = False


def parse_mark_scheme(
    mark_scheme: str, max_score: float, question: str
) -> tuple[dict[str, RubricItem], str]:
    """Return the items by id, and the text that belongs to no item.

    Points that the scheme does not allocate are divided among its bullets that state none, or
    else form one more item. The ids depend only on the arguments.
    """
    blocks = [(block, _parse_block(block)) for block in _split_blocks(mark_scheme)]
    remainder = max_score - sum(max(item.points, 0) for _, items in blocks for item in items)
    bullet_count = sum(not items and bool(BULLET.match(block)) for block, items in blocks)
    items, guidance = [], []
    for block, block_items in blocks:
        if not block_items and BULLET.match(block) and remainder > 1e-6:
            block_items = [_build_item(remainder / bullet_count, BULLET.sub("", block))]
        items += block_items
        guidance += [] if block_items or block.startswith("|") else [block]
    if remainder > 1e-6 and not bullet_count:
        has_credit = any(item.points > 0 for item in items)
        text = "The rest of the answer is correct." if has_credit else "The answer is correct."
        items.append(RubricItem(points=round(remainder, 10), text=text))
    ids = (
        hashlib.sha256(f"{question} {index} {item.text}".encode()).hexdigest()[:32]
        for index, item in enumerate(items)
    )
    return dict(zip(ids, items, strict=True)), "\n\n".join(guidance)


def _split_blocks(text: str) -> list[str]:
    """Return the nonempty lines, with each wrapped line joined to its predecessor."""
    blocks: list[str] = []
    is_open = False
    for line in text.splitlines():
        is_continuation = re.match(r"\s+\S|[a-z]", line) and not BULLET.match(line)
        if is_open and is_continuation and not (_parse_block(line) and _parse_block(blocks[-1])):
            blocks[-1] += f" {line.strip()}"
        elif line.strip():
            blocks.append(line.strip())
        is_open = bool(line.strip())
    return blocks


def _parse_block(block: str) -> list[RubricItem]:
    text = BULLET.sub("", block).strip().lstrip("| ")
    if re.match(r"#|\W*(total|maximum|out of)\b[\W\d]*(points?|pts?|marks?)?\W*$", text, re.I):
        return []
    if match := AWARD.match(text):
        points = _parse_number(match[2])
        return [_build_item(-abs(points) if match["deduction"] else points, text[match.end() :])]
    if LEADING_POINTS.match(text) and not SENTENCE_BREAK.search(text):
        text = re.sub(rf"(?:,? and|,) (?={NUMBER} {UNIT})", "; ", text)
    matches = list(LEADING_POINTS.finditer(text))
    if matches and text[matches[0].end() :].strip(" .|"):
        label = matches[0]["label"] or text[: matches[0].start()]
        ends = [match.start() for match in matches[1:]] + [len(text)]
        return [
            _build_item(_get_points(match), text[match.end() : end], label)
            for match, end in zip(matches, ends, strict=True)
        ]
    matches = list(TRAILING_POINTS.finditer(text))
    starts = [0] + [match.end() for match in matches]
    return [
        _build_item(
            _get_points(match),
            text[start : match.start()],
            note=text[match.end() :] if match is matches[-1] else "",
        )
        for match, start in zip(matches, starts, strict=False)
    ]


def _get_points(match: re.Match[str]) -> float:
    return _parse_number(match["bracketed"] or match["plain"] or match["signed"] or match["bare"])


def _parse_number(text: str) -> float:
    return float(text.replace("−", "-").replace(",", ".").replace("½", "0.5"))


def _build_item(points: float, text: str, label: str = "", note: str = "") -> RubricItem:
    """Make the first sentence the feedback text, and the others the graders' note."""
    text = text.strip(" |:;,–—-")
    if match := re.match(rf"for (each of ({'|'.join(REPETITIONS)}|\d+) )", text):
        points *= REPETITIONS.get(match[2]) or int(match[2])
        text = text[match.start(1) :]
    first, *others = SENTENCE_BREAK.split(text, maxsplit=1)
    return RubricItem(
        points=round(points, 10), text=label + first, note=" ".join([*others, note]).strip()
    )
