import pytest
from hypothesis import given
from hypothesis import strategies as st

from missingkit.course.homework.rubrics import parse_mark_scheme


def parse_items(text, max_score=3):
    items, _ = parse_mark_scheme(text, max_score, "hw/question")
    return [(item.points, item.text.rstrip(".;")) for item in items.values()]


@pytest.mark.parametrize(
    "text",
    [
        "- 2 points: the bias\n- 1 point: its cause",
        "2 points: the bias. 1 point: its cause.",
        "2 points: the bias\r\n\r\n1 point: its cause\r\n",
        "2 pts - the bias\n1 pt - its cause",
        "2 points for the bias, 1 point for its cause",
        "2 points for the bias and 1 point for its cause",
        "1. **2 Marks**: the bias\n2. **1 Mark:** its cause",
        "* [2] the bias\n* [1] its cause",
        "(2 pts) the bias\n(1 pt) its cause",
        "+2 the bias\n+1 its cause",
        "- 2: the bias\n- 1: its cause",
        "- the bias: 2\n- its cause: 1",
        "- the bias (2 points)\n- its cause (1 point)\n\nTotal: 3 points",
        "the bias (2), its cause (1)",
        "the bias: 2 pts\nits cause: 1 pt",
        "the bias — 2 marks\nits cause — 1,0 mark",
        "Award 2 points for the bias.\nGive 1 for its cause.",
        "| Criterion | Points |\n|---|---|\n| the bias | 2 |\n| its cause | 1 |",
        "| Points | Criterion |\n|---|---|\n| 2 | the bias |\n| 1 | its cause |",
        "### Scheme (3 points)\n- 2 points: the\n  bias\n- its cause",
    ],
)
def test_notations_give_the_same_items(text):
    assert parse_items(text) == [(2, "the bias"), (1, "its cause")]


def test_instructions_to_graders_are_not_feedback():
    text = """Judge the reasoning.

- (a) 1 point: the sign. 2 points: $\\lambda$ = 0.6. Give 1 of those 2 for "large" alone.
- Methods. 1 point for each of two analyses."""
    items, guidance = parse_mark_scheme(text, 5, "hw/question")

    assert guidance == "Judge the reasoning."
    assert [(item.points, item.text, item.note) for item in items.values()] == [
        (1, "(a) the sign.", ""),
        (2, "(a) $\\lambda$ = 0.6.", 'Give 1 of those 2 for "large" alone.'),
        (2, "Methods. each of two analyses.", ""),
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", [(3, "The answer is correct")]),
        ("Look for a clear argument.", [(3, "The answer is correct")]),
        ("- the bias\n- its cause", [(1.5, "the bias"), (1.5, "its cause")]),
        ("1 point: the bias", [(1, "the bias"), (2, "The rest of the answer is correct")]),
        ("-1 point: no units", [(-1, "no units"), (3, "The answer is correct")]),
        ("Deduct ½ point for no units", [(-0.5, "no units"), (3, "The answer is correct")]),
    ],
)
def test_unallocated_points(text, expected):
    assert parse_items(text) == expected


@given(st.lists(st.sampled_from([*"-+|()[]:.,\n 12a", " points", "Give ", "½", "- "])).map("".join))
def test_full_credit_is_always_attainable(text):
    assert sum(max(points, 0) for points, _ in parse_items(text)) >= 3 - 1e-6
