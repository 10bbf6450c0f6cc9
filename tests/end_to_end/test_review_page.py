"""The review page in Chromium, served and exported."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import open_chromium, save_screenshot
from tests.support.courses import run_command
from tests.support.review import download_grades, press_keys, start_review, wait_until_saved
from tests.support.review_course import (
    create_review_course,
    read_formgrader_values,
    read_slope_scores,
    write_formgrader_values,
)


@pytest.fixture
def course(tmp_path_factory):
    return create_review_course(tmp_path_factory)


@pytest.fixture(scope="module")
def context():
    with open_chromium() as page:
        yield page.context
        assert page.outside == []


@pytest.fixture
def open_tab(context):
    tabs, errors = [], []

    def open_url(url):
        tabs.append(tab := context.new_page())
        tab.on("pageerror", lambda error: errors.append(error))
        tab.goto(url)
        return tab

    yield open_url
    for tab in tabs:
        tab.close()
    assert errors == []


def show_answer(page, text):
    page.get_by_role("button", name="The slope").click()
    for _ in range(6):
        expect(page.locator("#answerPane")).not_to_contain_text("Loading")
        if text in page.locator("#answerPane").inner_text():
            return
        press_keys(page, "ArrowRight")
    raise AssertionError(f"No answer contains {text!r}.")


def test_instructor_grades_by_keyboard(course, open_tab):
    with start_review(course, "hw3", "--port", "0") as server:
        page = open_tab(server.url)
        for path in ("", "fragments", "students", "?token=wrong"):
            assert page.request.get(server.url.partition("?")[0] + path).status == 403
        assert not re.search(r"(?i)sample\d|josé", page.content())

        show_answer(page, "window.wasRun = 1")
        press_keys(page, "f", "s", "9", "Enter")  # above the question's points
        expect(page.locator("#score")).to_be_focused()
        press_keys(page, "Backspace", "0", ",", "5", "Enter")
        assert page.evaluate("window.wasRun") is None

        show_answer(page, "It shrinks")
        expect(page.locator("#answer math")).to_be_visible()
        expect(page.locator("#answer img")).to_have_js_property("naturalWidth", 60)
        expect(page.locator("#outputs")).to_contain_text("slope 0.5")
        press_keys(page, "a", "3", "c", *"Propose a remedy.", "Enter")

        show_answer(page, "2 identical answers")
        press_keys(page, "Shift+1", "c", *"rem")
        save_screenshot(page, "review-comment")
        press_keys(page, "Tab", "Enter")

        show_answer(page, "It grows")
        press_keys(page, "2", "Enter", "z")
        expect(page.locator("#answer")).to_contain_text("It grows")
        wait_until_saved(page)
        expected = {"sample1": 3, "sample3": 1, "sample4": 1, "sample5": 0, "sample6": 0.5}
        assert read_slope_scores(course) == expected
        assert read_formgrader_values(course, "sample4") == (1, "Propose a remedy.")
        expect(page.locator("#questions button").first).to_contain_text("5/6")

        page.get_by_label("Edit this item").first.click()
        press_keys(page, "1", "Enter")
        press_keys(page, "+", *"-0.5", "Tab", *"No units.", "Enter", "4", "Enter")
        wait_until_saved(page)
        changes = {"sample1": 2, "sample2": 0.5, "sample3": 0.5, "sample4": 0.5}
        assert read_slope_scores(course) == expected | changes

        page.get_by_role("button", name="The slope").click()
        page.locator("#filter").select_option(label="With 4: No units. (1)")
        expect(page.locator("#answer")).to_contain_text("It grows")
        page.locator("#filter").select_option(label="Flagged (1)")
        press_keys(page, "n")
        expect(page.locator("#message")).to_have_text("Written by sample6.")
    assert server.process.returncode == 0


def test_edits_survive_a_killed_server_and_a_closed_tab(course, open_tab):
    with start_review(course, "hw3") as server:
        page = open_tab(server.url)
        show_answer(page, "It grows")
        press_keys(page, "1")
        wait_until_saved(page)
        server.process.kill()
        press_keys(page, "2", "c", *"Half a sen")
        expect(page.locator("#status")).to_contain_text("The server has stopped")
        save_screenshot(page, "review-stopped")
        page.close()

    with start_review(course, "hw3") as server:
        wait_until_saved(page := open_tab(server.url))
        show_answer(page, "It grows")
        expect(page.locator("#comment")).to_have_value("Half a sen")
        assert "sample2" not in read_slope_scores(course)
        press_keys(page, "Enter")
        wait_until_saved(page)
    assert read_formgrader_values(course, "sample2") == (3, "Half a sen")


def test_two_tabs_and_formgrader_do_not_overwrite_each_other(course, open_tab):
    with start_review(course, "hw3", "--port", "0") as server:
        first, second = open_tab(server.url), open_tab(server.url)
        second.route("**/edits?*", lambda route: route.abort())  # so that it is out of date
        for page, key in ((first, "1"), (second, "2")):
            show_answer(page, "It grows")
            press_keys(page, key, "Enter")
        wait_until_saved(first)
        second.unroute("**/edits?*")

        expect(second.locator("#message")).to_contain_text("Both versions are kept")
        assert read_slope_scores(course)["sample2"] == 2
        press_keys(second, "Escape")
        save_screenshot(second, "review-conflict")
        second.get_by_role("button", name="Use that version").click()
        expect(second.locator("#notices")).not_to_contain_text("Also graded")
        assert read_slope_scores(course)["sample2"] == 1

        write_formgrader_values(course, "sample2", 3.5, "From formgrader.")
        expect(second.locator("#score")).to_have_value("3.5")
        press_keys(second, "3", "Enter")
        wait_until_saved(second)
    assert read_formgrader_values(course, "sample2") == (3.5, "From formgrader.")


def test_assistants_grade_in_exported_pages(course, open_tab, tmp_path):
    command = ["review", "hw3", "--course", course.root]
    run_command(*command, "--export", tmp_path, "--graders", "ann,bo")
    for name, answer_count in (("ann", 3), ("bo", 2)):
        url = (tmp_path / f"{name}.html").as_uri()
        page, other_tab = open_tab(url), open_tab(url)
        press_keys(page, "a", "c", *"Well")
        expect(other_tab.locator("#comment")).to_have_value("Well")
        page.close()
        if name == "ann":  # her work must outlive the replacement of her file
            run_command(*command, "--export", tmp_path, "--graders", "ann,bo")
        page = open_tab(url)
        expect(page.locator("#comment")).to_have_value("Well")
        press_keys(page, "Enter", *["a", "Enter"] * (answer_count - 1))
        expect(page.locator("#notices")).to_contain_text("Every answer is graded")
        save_screenshot(page, f"review-{name}")
        output = run_command(*command, "--import", download_grades(page, tmp_path))

    assert "12 of 12 written answers are graded." in output
    assert read_slope_scores(course) == {f"sample{n}": 0 if n == 5 else 4 for n in range(1, 7)}
