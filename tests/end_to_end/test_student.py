"""A student who uses only the launcher and the browser, on a laptop and under a hub's base URL."""

import os
import shutil
import sys
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from missingkit.course.editions.workspace import build_student_config
from missingkit.course.marks import read_marks
from missingkit.course.nbgrader_adapter.exchange import find_shared_exchange
from missingkit.course.submissions.helper_files import extract_files
from tests.support.browser import (
    click_menu_item,
    open_chromium,
    open_lab,
    save_screenshot,
    start_lab,
    start_server,
)
from tests.support.courses import (
    create_course,
    read_tree,
    release_unverified,
    run_command,
    score_written_answers,
    solve_notebook,
)
from tests.support.workspaces import (
    CORRECTION,
    HOMEWORK,
    answer_first_question,
    build_zip,
    read_sources,
    release_correction,
    set_deadline,
    unpack_workspace,
)

expect = pytest.importorskip("playwright.sync_api").expect

MARKUP_NAME = "<img src=x onerror=document.title='ran'>.ipynb"
ACTIVE_FEEDBACK = b"""<html><body><p>Well done</p><img src="https://example.invalid/pixel.png">
<script>document.body.textContent = parent.document.title = "ran"</script></body></html>"""


@pytest.fixture
def page(request):
    with open_chromium() as page:
        yield page
        save_screenshot(page, f"end-of-{request.node.name}")


def click_button(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def close_dialog(page, texts, screenshot, button="OK"):
    """Wait for a dialog that contains each of ``texts``, and press ``button``."""
    dialog = page.locator(".jp-Dialog")
    for text in texts:
        expect(dialog).to_contain_text(text)
    save_screenshot(page, screenshot)
    click_button(dialog, button)


def choose_file(page, scope, button, path):
    with page.expect_file_chooser() as chooser:
        click_button(scope, button)
    chooser.value.set_files(path)


def open_homework(page):
    click_button(page.locator(".mk-home"), "Homework 3: Rubin's rules")
    page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()
    return page.locator(".jp-NotebookPanel-toolbar")


def show_home(page):
    page.get_by_role("tab", name="Course home").click()
    return page.locator(".mk-home")


def post_action(server, action, token):
    request = Request(f"{server.address}/missingkit/api/{action}&token={token}", method="POST")
    try:
        with build_opener(ProxyHandler({})).open(request, timeout=240) as reply:
            return reply.status
    except HTTPError as error:
        error.close()
        return error.code


def test_laptop_student_checks_submits_and_takes_a_correction(page, tmp_path):
    course = create_course(tmp_path / "course")
    set_deadline(course)
    directory = unpack_workspace(build_zip(course, tmp_path / "week1.zip"), tmp_path / "my course")
    (directory / "homework/hw3/helper.py").write_text("from numpy import mean\n")
    (directory / "homework/hw3/notes.txt").write_text("unused")
    release_correction(course)
    release_unverified(course, "hw1")
    week2 = build_zip(course, tmp_path / "week2.zip")

    with start_lab(directory) as server:
        open_lab(page, server)
        row = page.locator(".mk-home tr", has_text="Homework 3")
        for text in ("Feb", "Not checked yet", "Not submitted"):
            expect(row).to_contain_text(text)
        save_screenshot(page, "home")

        # The answer is typed, but neither run nor saved.
        toolbar = open_homework(page)
        page.locator(".jp-Cell").first.click()
        for _ in range(3):  # Lab draws only the cells in the viewport
            page.keyboard.press("ArrowDown")
        page.locator(".jp-CodeCell .cm-line", has_text="raise NotImplementedError()").first.click()
        page.keyboard.press("End")
        page.keyboard.press("Shift+Home")
        page.keyboard.insert_text("import helper; return helper.mean(estimates, axis=0)")
        save_screenshot(page, "homework")
        click_button(toolbar, "Check")
        close_dialog(page, ["Passed (1)", "Not answered yet", "Write to the author"], "check")

        click_button(toolbar, "Submit")
        with page.expect_download() as download:
            close_dialog(page, ["Submit unfinished work?"], "confirm", "Submit anyway")
        name = download.value.suggested_filename
        close_dialog(page, ["Not handed in yet", name, "helper.py", "notes.txt"], "download")
        assert "helper.mean" in read_sources(download.value.path())["estimate"]
        assert list(extract_files(download.value.path().read_bytes())[0]) == ["helper.py"]

        home = show_home(page)
        expect(row).to_contain_text("1 of 13 passed")
        expect(row).to_contain_text("Handed in only if you uploaded it")
        choose_file(page, home, "Add a handout (ZIP)", directory / "README.md")
        close_dialog(page, ["not a ZIP"], "not-a-zip")
        choose_file(page, home, "Add a handout (ZIP)", week2)
        close_dialog(page, ["New: homework/hw1/hw1.ipynb", f"home page: {HOMEWORK}"], "handout")
        before = (directory / HOMEWORK).read_bytes()
        expect(home).to_contain_text(f"{HOMEWORK} has been corrected")
        save_screenshot(page, "corrected")
        click_button(home, "Update and keep my answers")
        close_dialog(page, ["backups/hw3/hw3-"], "merged")
        expect(home).not_to_contain_text("has been corrected")
        assert list(read_tree(directory / "backups").values()) == [before]

        # The notebook was open, and must now show the merged version.
        open_homework(page)
        expect(page.locator(".jp-Notebook")).to_contain_text(CORRECTION.removeprefix("## "))
        expect(page.locator(".jp-Notebook")).to_contain_text("helper.mean")

        (tmp_path / "feedback.html").write_bytes(ACTIVE_FEEDBACK)
        (directory / "homework/hw3" / MARKUP_NAME).write_text("{}")
        expect(show_home(page)).to_contain_text(MARKUP_NAME)
        choose_file(page, row, "Add a feedback file", tmp_path / "feedback.html")
        expect(page.frame_locator(".mk-feedback").locator("body")).to_contain_text("Well done")
        assert page.title() != "ran"
    assert page.outside == []


def test_self_study_student_grades_their_own_work(page, tmp_path):
    course = create_course(tmp_path / "course")
    for name in set(course.list_homeworks()) - {"hw3"}:
        shutil.rmtree(course.get_source_directory(name))

    with start_lab(course.root) as server:
        answer_first_question(course.root / HOMEWORK)
        open_lab(page, server)
        click_button(page.locator(".mk-home"), "Grade myself")
        close_dialog(page, ["2 of 90 automatic points", "Revisit Lecture"], "self-graded")


def test_second_directory_points_to_earlier_work_and_has_a_working_terminal(page, tmp_path):
    archive = build_zip(create_course(tmp_path / "course"), tmp_path / "students.zip")
    first = unpack_workspace(archive, tmp_path / "students")
    second = unpack_workspace(archive, tmp_path / "students (1)")
    answer_first_question(first / HOMEWORK)
    profile = tmp_path / "home" / ".profile"
    profile.parent.mkdir()
    profile.write_text("PATH=/usr/bin:/bin\n")
    environment = {"HOME": str(profile.parent), "SHELL": "/bin/sh", "PATH": os.defpath}
    environment["JUPYTER_RUNTIME_DIR"] = str(tmp_path / "runtime")

    with start_lab(second, environment=environment) as server:
        page.goto((second / "START-HERE.html").as_uri())
        for name in page.locator("dt code").all_inner_texts():
            assert (second / name).is_file()
        save_screenshot(page, "start-page", full_page=True)

        open_lab(page, server)
        home = page.locator(".mk-home")
        expect(home).to_contain_text(f"You already have work in another directory, {first}")
        save_screenshot(page, "other-work")
        click_button(home, "Copy my work here")
        close_dialog(page, [HOMEWORK], "copied-work")
        expect(home).not_to_contain_text("another directory")
        assert (second / HOMEWORK).read_bytes() == (first / HOMEWORK).read_bytes()

        page.locator(".jp-DirListing-item", has_text="lectures").dblclick()
        page.locator(".jp-DirListing-item", has_text=".ipynb").first.wait_for()
        click_menu_item(page, "File", "New")
        page.locator(".lm-Menu").get_by_text("Terminal", exact=True).click()
        page.locator(".xterm-screen").click()
        command = f"cd /; missingkit submit {HOMEWORK}; exit\n"
        page.get_by_role("tab", name="Terminal 1").wait_for()
        page.keyboard.type(command)
        page.locator(".jp-Terminal").wait_for(state="detached")
        assert len(list((second / "upload").iterdir())) == 1

        with pytest.MonkeyPatch.context() as patch:  # a second double-click
            patch.setenv("JUPYTER_RUNTIME_DIR", environment["JUPYTER_RUNTIME_DIR"])
            assert server.url in run_command("lab", "--no-browser", "--course", second)


def test_hub_student_submits_through_the_exchange_and_reads_feedback(page, tmp_path):
    course = create_course(tmp_path / "course", exchange=tmp_path / "exchange")
    set_deadline(course)
    release_unverified(course, "hw3")
    solution = solve_notebook(tmp_path / "solution.ipynb", course)
    settings, directory = tmp_path / "etc", tmp_path / "home"
    for path in (settings, directory):
        path.mkdir()
    config = build_student_config(find_shared_exchange(course.root), ".")
    (settings / "nbgrader_config.py").write_text(config)
    (directory / "notes.txt").write_text("from another course")
    hidden_course = course.root.rename(tmp_path / "unreachable")
    # As on a hub, this is plain JupyterLab: only the installed package enables the extension.
    command = [sys.executable, "-m", "jupyterlab", "--allow-root", "--ip=127.0.0.1"]
    command += ["--ServerApp.base_url=/user/sample1/", "--LabApp.news_url=None"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]

    with start_server(directory, command, {"JUPYTER_CONFIG_DIR": str(settings)}) as server:
        for action in ("home", "check", "submit", "import-handout", "copy-work"):
            assert post_action(server, f"{action}?target={HOMEWORK}", token="") == 403
        assert post_action(server, "submit?target=../solution.ipynb", server.token) == 400
        open_lab(page, server)
        row = page.locator(".mk-home tbody tr")
        expect(row).to_contain_text("Feb")

        # The student works in a copy, beside the blank notebook.
        shutil.copy(solution, directory / "homework/hw3/hw3-Copy1.ipynb")
        page.reload()
        click_button(row, "hw3-Copy1.ipynb")
        page.locator("#jp-main-statusbar").get_by_text("| Idle").wait_for()
        click_button(page.locator(".jp-NotebookPanel-toolbar"), "Submit")
        close_dialog(page, ["hw3-Copy1.ipynb was handed in as hw3"], "handed-in")

        hidden_course.rename(course.root)
        for name in ("collect", "grade"):
            run_command(name, "hw3", "--course", course.root)
        (result,) = read_marks(course, "hw3")
        assert result.auto_score == result.auto_max > 0
        score_written_answers(course, result.student)
        run_command("feedback", "hw3", "--course", course.root)

        show_home(page)
        for text in ("Handed in", "10 of 13 passed", "3 answered", "Read feedback"):
            expect(row).to_contain_text(text)
        save_screenshot(page, "hub-home")
        click_button(row, "Read feedback")
        expect(page.frame_locator(".mk-feedback").locator("body")).to_contain_text(
            "pooled estimate"
        )
        save_screenshot(page, "hub-feedback")
    assert page.outside == []
