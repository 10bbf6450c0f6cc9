"""A student and an instructor in JupyterLab, each with the server that `missingkit lab` starts."""

import csv
import http.client
import re
import shutil
from urllib.parse import urlsplit

import nbformat
import psutil
import pytest

from missingkit.course.marks import read_marks
from missingkit.course.nbgrader_adapter.database import open_gradebook
from tests.support.browser import (
    click_menu_item,
    open_chromium,
    open_lab,
    save_screenshot,
    start_lab,
)
from tests.support.courses import create_course, create_demo_course, run_command, solve_notebook
from tests.support.lectures import is_widget

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def page(request):
    with open_chromium() as page:
        yield page
        save_screenshot(page, f"end-of-{request.node.name}")


def get_http_status(server, path):
    connection = http.client.HTTPConnection(urlsplit(server.address).netloc, timeout=240)
    connection.request("GET", path)
    status = connection.getresponse().status
    connection.close()
    return status


def test_lab_is_on_loopback_with_a_token_whatever_the_users_own_settings(tmp_path):
    settings = tmp_path / ".jupyter"
    settings.mkdir()
    loose = "c.ServerApp.ip = '127.0.0.2'\nc.IdentityProvider.token = c.ServerApp.token = ''\n"
    (settings / "jupyter_server_config.py").write_text(loose)

    with start_lab(tmp_path, environment={"JUPYTER_CONFIG_DIR": str(settings)}) as server:
        assert get_http_status(server, "/api/contents") == 403
        assert get_http_status(server, f"/api/contents?token={server.token}") == 200
        sockets = server.process.net_connections()
        assert {s.laddr.ip for s in sockets if s.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_open_a_lecture_from_the_home_page_run_it_and_move_its_slider(page, tmp_path):
    with start_lab(tmp_path) as server:
        open_lab(page, server)
        save_screenshot(page, "home-self-study")
        page.locator(".mk-lectures button").first.click()
        # The toolbar shows "idle" before there is a kernel, and Lab drops a Run All made then.
        page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()
        click_menu_item(page, "Run", "Run All Cells")

        # Lab draws only the cells in the viewport, so go to the slider as a reader would.
        lecture = min(tmp_path.glob("lectures/*.ipynb"))
        cells = nbformat.read(lecture, 4).cells
        slider_index = next(
            n for n, cell in enumerate(cells) if "slider" in cell.metadata.get("tags", [])
        )
        page.locator(".jp-Notebook-ExecutionIndicator[data-status=busy]").wait_for()
        page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]").wait_for()
        for _ in cells[slider_index + 1 :]:
            page.keyboard.press("ArrowUp")
        handle = page.locator(".noUi-handle").first

        figure = page.locator(".jp-Cell:has(.noUi-handle) .jp-OutputArea img").first
        handle.evaluate("handle => handle.scrollIntoView({block: 'center'})")
        before = figure.get_attribute("src")
        handle.press("ArrowRight")
        expect(figure).not_to_have_attribute("src", before)
        expect(figure).to_be_visible()
        figure.evaluate("figure => figure.scrollIntoView({block: 'end'})")
        save_screenshot(page, "lecture")
        assert page.locator("mjx-container").count()
        with page.expect_response(lambda r: r.request.method == "PUT" and lecture.name in r.url):
            click_menu_item(page, "File", "Save Notebook")

    saved = nbformat.read(lecture, 4).cells
    assert any(map(is_widget, saved[slider_index].outputs))  # only a live run has one
    assert "error" not in {out.output_type for cell in saved for out in cell.get("outputs", [])}
    assert page.outside == []


def test_fetch_validate_and_submit_a_homework(page, tmp_path):
    course = create_course(tmp_path / "course", exchange=tmp_path / "exchange")
    directory = tmp_path / "student"
    # The homework is on the exchange, from which `lab` fetches it, but not in the handout.
    shutil.rmtree(course.get_release_directory("hw3"))
    run_command("handout", directory, "--course", course.root)
    run_command("release", "hw3", "--course", course.root)
    notebook = directory / "homework" / "hw3" / "hw3.ipynb"

    with start_lab(
        directory, environment={"JUPYTER_DATA_DIR": str(tmp_path / "jupyter")}
    ) as server:
        open_lab(page, server)
        click_menu_item(page, "Nbgrader", "Assignment List")
        row = page.locator("#fetched_assignments_list .list_item", has_text="hw3").first
        row.locator("a").first.click()
        validate = page.locator("#nbgrader-missing-data-hw3").get_by_role("button", name="Validate")
        dialog = page.locator(".jp-Dialog")

        validate.click()
        expect(dialog).to_contain_text("failed")
        save_screenshot(page, "validate-blank")
        dialog.get_by_role("button", name="OK").click()
        run_command("check", notebook, status=1)

        solve_notebook(notebook, course)
        validate.click()
        expect(dialog).to_contain_text("Success")
        dialog.get_by_role("button", name="OK").click()
        run_command("check", notebook)

        row.get_by_role("button", name="Submit").click()
        expect(page.locator("#submitted_assignments_list")).to_contain_text("hw3")
        save_screenshot(page, "submitted")

    run_command("collect", "hw3", "--course", course.root)
    run_command("grade", "hw3", "--course", course.root)
    (result,) = read_marks(course, "hw3")
    assert result.auto_score == result.auto_max > 0


def test_formgrader_score_reaches_export_and_feedback(page, tmp_path_factory):
    course, _ = create_demo_course(tmp_path_factory)
    before = next(result for result in read_marks(course, "hw3") if result.student == "sample5")
    written = [question.id for question in before.questions if question.manual]
    with open_gradebook(course) as gradebook:
        submission = gradebook.find_submission_notebook("hw3", "hw3", "sample5").id

    with start_lab(course.root) as server:
        open_lab(page, server)
        click_menu_item(page, "Nbgrader", "Formgrader")
        formgrader = page.frame_locator("iframe").first
        formgrader.get_by_role("link", name="Manual Grading").click()
        formgrader.locator("a[href$='/gradebook/hw3']").click()
        formgrader.locator("a[href$='/gradebook/hw3/hw3']").click()
        formgrader.locator(f"a[href$='{submission}']:visible").click()
        # The boxes work once they show what is in the gradebook.
        expect(formgrader.locator(f"#{before.questions[0].id}-check")).to_have_attribute(
            "placeholder", f"{before.questions[0].score:g}"
        )
        expect(formgrader.locator(f"#{written[0]}-comment")).to_have_attribute(
            "placeholder", re.compile(".")
        )
        for name in written:
            for box, text in ((f"#{name}", "2.5"), (f"#{name}-comment", "Say *why*: $B > 0$.")):
                with page.expect_response(lambda reply: reply.request.method == "PUT" and reply.ok):
                    formgrader.locator(box).fill(text)
                    formgrader.locator(box).blur()
        save_screenshot(page, "formgrader")

    run_command("export", "hw3", "--output", course.root / "scores.csv", "--course", course.root)
    with (course.root / "scores.csv").open(encoding="utf-8-sig") as file:
        row = next(row for row in csv.DictReader(file) if row["student_id"] == "sample5")
    assert (before.status, row["status"]) == ("needs_marking", "graded")
    assert float(row["score"]) == before.auto_score + 2.5 * len(written)

    run_command("feedback", "hw3", "--course", course.root)
    run_command("report", "hw3", "--course", course.root)
    page.outside.clear()
    page.goto((course.get_feedback_directory("sample5", "hw3") / "hw3.html").as_uri())
    expect(page.locator(".note", has_text="Say why").locator("math").first).to_be_visible()
    save_screenshot(page, "feedback", full_page=True)
    page.goto((course.root / "reports" / "hw3.html").as_uri())
    expect(page.get_by_text("Waiting: sample6.")).to_be_visible()
    save_screenshot(page, "report", full_page=True)
    assert page.outside == []
