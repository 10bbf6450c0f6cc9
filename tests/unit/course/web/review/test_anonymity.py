import base64

import pytest

from missingkit.course.web.review.anonymity import Redactor, anonymize_images
from tests.support.review_course import encode_image

NAMES = {
    "zsample": ["Zoë McSample-Test"],
    "s2": ["Will Rubin"],
    "s3": ["样本 学生"],
    "s4": ["O'Example, José"],
}
KEYS = {"zsample": ["zsample", "zs42@example.edu", "0012345"], "s2": ["s2", "7654321", "250"]}
REDACTOR = Redactor(NAMES, KEYS, "Rubin's rules will give a test of the sample.")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Name: Zoë McSample-Test", "Name: [name]"),
        ("ZOE MCSAMPLE", "[name]"),
        ("Zoe\u0308 here", "[name] here"),
        ("McSample, Zoë", "[name]"),
        ("**Zoë** wrote this", "**[name]** wrote this"),
        ("zoe's answer", "[name]'s answer"),
        ("/home/zsample/hw3_ZoeMcSample2.ipynb", "/home/[name]/hw3_[name]2.ipynb"),
        ("zoemcsample", "[name]"),
        ("\x1b[31mZoë\x1b[0m", "[name]"),
        ("zs42, or private@example.org", "[name], or [name]"),
        ("id 0012345 or 12345.", "id [name] or [name]."),
        ("With Will Rubin (7654321) and Jose", "With [name] ([name]) and [name]"),
        ("我是样本学生。", "我是[name]。"),
    ],
)
def test_identifiers_are_redacted(text, expected):
    assert REDACTOR.redact_text(text, "zsample") == expected


@pytest.mark.parametrize(
    "text", ["Rubin's rules will test it.", "Will it? 0.12345, 12345.5, n = 250", "X@beta.T"]
)
def test_other_text_is_unchanged(text):
    assert REDACTOR.redact_text(text, "zsample") == text


@pytest.mark.parametrize("name", ["Ann \u2764\ufe0f Sample", "\u2764\ufe0fAnn Sample"])
def test_name_with_emoji_is_redacted(name):
    redactor = Redactor({"s1": [name]}, {}, "")
    assert redactor.redact_text("Ann, or asample", "s1") == "[name], or [name]"


def test_own_name_is_redacted_although_it_is_a_word():
    assert REDACTOR.redact_text("It will do. Will", "s2") == "It will do. [name]"


def test_images_lose_metadata_and_names():
    svg = base64.b64encode(b"<svg><text>Zo&#235;</text></svg>").decode()
    bundle = {"image/png": encode_image("McSample"), "image/svg+xml": svg, "image/gif": "AAAA"}
    assert b"McSample" in base64.b64decode(bundle["image/png"])

    images = anonymize_images(bundle, REDACTOR, "zsample")

    assert list(images) == ["image/png"]
    assert b"McSample" not in base64.b64decode(images["image/png"])
