"""Counts the keystrokes and page loads that grading hw3's written answers takes in Chromium.

    python -m tests.benchmarks.review DIRECTORY [--students 120] [--replay N] [--latency]

Two assistants grade a synthetic class in exported pages. The same scores and comments are then
entered in formgrader, on a copy of the course, and the two gradebooks are compared. A chord such as
Ctrl+. or a capital letter counts as one keystroke. With --latency, the served page is timed
instead. DIRECTORY keeps the autograded class between runs.
"""

import argparse
import random
import re
import shutil
import statistics
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import nbformat

from missingkit.course.folder import Course
from missingkit.course.gradebook.rubric_feedback import read_rubric_feedback
from missingkit.course.grading import scoring
from missingkit.course.io.file_tree import write_files
from missingkit.course.marks import read_marks
from missingkit.course.nbgrader_adapter.database import open_gradebook
from missingkit.course.workflows.synthetic import build_answered_notebook, load_typical_mistakes
from tests.support.browser import open_chromium, save_screenshot, start_lab
from tests.support.courses import create_course, run_command
from tests.support.review import (
    download_grades,
    press_keys,
    read_page_data,
    start_review,
    wait_until_saved,
)

ITEM_KEYS = "1234567890qwertyuiop"
EARNED_PROBABILITY = 0.75  # of each item
RECURRING_PROBABILITY, UNIQUE_PROBABILITY = 0.5, 0.05  # of each kind of comment
RECURRING_COMMENTS = [
    "Quote your own figures, with their units, so that a reader can check the claim.",
    "Lambda is a proportion of the variance, not of the cells that are missing.",
    "More imputations reduce Monte Carlo error, but they do not remove bias.",
    "Say which assumption the imputations need, and why it fails here.",
    "Give the interval as well as the estimate: it is wide enough to matter.",
    "Clear and well argued. The last part could be shorter.",
]
# formgrader's keys work only once MathJax, which it loads from the web, has started.
MATHJAX_STUB = """window.MathJax = {Hub: {Config() {}, Queue() {},
    Startup: {signal: {Interest(callback) { setTimeout(() => callback("End")); }}}}};"""


class Keyboard:
    def __init__(self, page):
        self.page, self.counts = page, Counter()
        page.on("load", lambda _: self.counts.update(["page loads"]))

    def press_keys(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.counts["keystrokes"] += len(keys)

    def type_text(self, text):
        self.page.keyboard.insert_text(text)
        self.counts["keystrokes"] += len(text)


def create_class(directory, student_count):
    """Each answer keeps a random part of the model answer's sentences. 3% are blank."""
    course, rng, files = create_course(directory / "course"), random.Random(1), {}
    mistakes = load_typical_mistakes(course, "hw3")
    for number in range(1, student_count + 1):
        content = build_answered_notebook(course, "hw3", rng.sample(mistakes, rng.randrange(2)))
        notebook = nbformat.reads(content.decode(), 4)
        for cell in notebook.cells:
            if cell.cell_type == "markdown" and cell.metadata.get("nbgrader", {}).get("solution"):
                sentences = re.split(r"(?<=\. )(?=[A-Z])", cell.source)
                cell.source = "".join(each for each in sentences if rng.random() < 0.7)
                cell.source += f" My estimate is {rng.random():.6f}."
                cell.source += f"\n\nBy sample{number}" if number % 10 == 0 else ""
                cell.source = "" if rng.random() < 0.03 else cell.source
        files[f"sample{number}/hw3.ipynb"] = nbformat.writes(notebook).encode()
    write_files(directory / "download", files)
    run_command("collect", "hw3", directory / "download", "--course", course.root)
    runners, run_notebook = {}, scoring._run_notebook

    def run_distinct_code(solution, name, rebuilt, *arguments):
        key = tuple(c.source if c.cell_type == "code" else c.is_blank for c in rebuilt.cells)
        if key not in runners:
            runners[key] = run_notebook(solution, name, rebuilt, *arguments)
        return runners[key]

    with patch.object(scoring, "_run_notebook", run_distinct_code):  # autograding is not measured
        run_command("grade", "hw3", "--course", course.root, "--jobs", 1)


def grade_exported_page(keyboard, path):
    """Grade every answer with random items and comments, reusing a comment once it is typed."""
    page, data, rng = keyboard.page, read_page_data(path), random.Random(path.stem)
    questions = {answer["id"]: q["key"] for q in data["questions"] for answer in q["answers"]}
    page.goto(path.as_uri())
    typed_comments = set()
    while not page.get_by_text("Every answer is graded").count():
        question = questions[page.locator("#answer").get_attribute("data-id")]
        keys = ITEM_KEYS[: len(data["state"]["items"][question])]
        earned = [key for key in keys if rng.random() < EARNED_PROBABILITY]
        keyboard.press_keys(*min(earned, ["a", *sorted(set(keys) - set(earned))], key=len))
        comment, draw = rng.choice(RECURRING_COMMENTS), rng.random()
        if draw < UNIQUE_PROBABILITY:
            keyboard.press_keys("c")
            keyboard.type_text(f"Your figure of {draw:.5f} does not match your own output above.")
        elif draw < UNIQUE_PROBABILITY + RECURRING_PROBABILITY:
            keyboard.press_keys("c")
            if (question, comment) in typed_comments:
                keyboard.press_keys(*comment[:2].lower(), "Tab")
            else:
                keyboard.type_text(comment)
            assert page.locator("#comment").input_value() == comment
            typed_comments.add((question, comment))
        keyboard.press_keys("Enter")
    keyboard.counts["keystrokes"] += 1  # the click on the download button
    return download_grades(page, path.parent)


def grade_with_assistants(course):
    directory = course.root.parent / "assistants"
    arguments = ["review", "hw3", "--course", course.root]
    print(run_command(*arguments, "--export", directory, "--graders", "ann,bo"))
    with open_chromium() as page:
        keyboard = Keyboard(page)
        for path in sorted(directory.glob("*.html")):
            assert not re.search(r"sample\d", path.read_text("utf-8"))
            print(f"{path.name}: {path.stat().st_size / 1e6:.1f} MB")
            print(run_command(*arguments, "--import", grade_exported_page(keyboard, path)))
    return keyboard.counts


def list_formgrader_keys(question, is_blank):
    """Return the keys before the comment. Ctrl+. then goes to the next student's score box."""
    keys = [] if is_blank else list(f"{question.score:g}")
    return keys + ["Tab", "Tab"] * bool(question.comment)  # past Extra Credit


def grade_in_formgrader(course, results, replay_count):
    """Go through the class once for each question. Return the counts, and the replayed students."""
    with open_gradebook(course) as gradebook:
        notebooks = gradebook.notebook_submissions("hw3", "hw3")
        students = dict(sorted((each.id, each.student.id) for each in notebooks))
    ungraded = {result.student: result for result in read_marks(course, "hw3")}
    indices = [i for i, question in enumerate(results["sample1"].questions) if question.manual]
    replayed, counts = list(students)[:replay_count], Counter()
    with start_lab(course.root) as lab, open_chromium() as page:
        page.add_init_script(MATHJAX_STUB)
        page.request.get(f"{lab.address}/lab?token={lab.token}")  # sets the session's cookies
        for index in indices:
            page.goto(f"{lab.address}/formgrader/submissions/{replayed[0]}/")
            counts["keystrokes"] += 1  # the click on the first score box
            for notebook_id, student in students.items():
                question = results[student].questions[index]
                is_blank = not ungraded[student].questions[index].to_mark
                keys = list_formgrader_keys(question, is_blank)
                counts.update(
                    {"keystrokes": len(keys) + len(question.comment) + 1, "page loads": 1}
                )
                if notebook_id not in replayed:
                    continue
                page.wait_for_url(re.compile(notebook_id))
                page.wait_for_function("formgrader.grades?.loaded && formgrader.comments.loaded")
                page.wait_for_function("MathJax.loaded")
                if notebook_id == replayed[0]:
                    page.locator(f"input#{question.id}").click()
                press_keys(page, *keys)
                page.wait_for_function("!jQuery.active")
                if question.comment:
                    page.keyboard.insert_text(question.comment)
                press_keys(page, "Tab" if notebook_id == replayed[-1] else "Control+.")
            page.wait_for_function("!jQuery.active")
    return counts, {students[notebook_id] for notebook_id in replayed}


def list_scores(course, students):
    results = [result for result in read_marks(course, "hw3") if result.student in students]
    return [(r.student, r.status, [(q.score, q.comment) for q in r.questions]) for r in results]


def count_keystrokes(original, replay_count):
    reviewed, formgraded = copy_course(original, "reviewed"), copy_course(original, "formgraded")
    print("Review page:", dict(grade_with_assistants(reviewed)))
    results = {result.student: result for result in read_marks(reviewed, "hw3")}
    assert {result.status for result in results.values()} == {"graded"}
    rubrics = read_rubric_feedback(reviewed, "hw3")
    items = [item for each in rubrics.values() for r in each.values() for item in r.items]
    print("Characters in missed items:", sum(len(i.text) + 1 for i in items if not i.proportion))
    counts, students = grade_in_formgrader(formgraded, results, replay_count)
    print("formgrader:", dict(counts))
    assert list_scores(formgraded, students) == list_scores(reviewed, students)
    print(f"The two gradebooks agree on the {len(students)} students replayed in formgrader.")


def measure_latency(original):
    """Time each Enter, from the key event until a frame with the next answer has been painted."""
    course, start = copy_course(original, "timed"), time.perf_counter()
    with start_review(course, "hw3") as server, open_chromium() as page:
        page.goto(server.url)
        print(f"From the command to the first answer: {time.perf_counter() - start:.1f} s")
        page.evaluate("""() => {
            window.latencies = [];
            addEventListener("keydown", (event) => {
                const check = () => /Loading…/.test(document.querySelector(".columns").textContent)
                    ? requestAnimationFrame(check)
                    : setTimeout(() => latencies.push(performance.now() - event.timeStamp));
                if (event.key === "Enter") requestAnimationFrame(check);
            });
        }""")
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})

        def read_cpu_seconds():
            metrics = session.send("Performance.getMetrics")["metrics"]
            return next(each["value"] for each in metrics if each["name"] == "TaskDuration")

        cpu_times = []
        for count in range(1, 41):
            press_keys(page, "a", "3")
            start = read_cpu_seconds()
            press_keys(page, "Enter")
            while page.evaluate("latencies.length") < count:
                page.wait_for_timeout(50)
            cpu_times.append(1000 * (read_cpu_seconds() - start))
        wait_until_saved(page)
        save_screenshot(page, "review-class")
        latencies = page.evaluate("latencies")
        for label, times in {"Wall time": latencies, "The page's CPU time": cpu_times}.items():
            print(f"{label}: median {statistics.median(times):.0f} ms, maximum {max(times):.0f} ms")


def copy_course(course, name):
    shutil.rmtree(directory := course.root.parent / name, ignore_errors=True)
    return Course(shutil.copytree(course.root, directory))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=lambda text: Path(text).resolve())
    parser.add_argument("--students", type=int, default=120)
    parser.add_argument(
        "--replay", type=int, help="Operate formgrader for only this many students."
    )
    parser.add_argument("--latency", action="store_true")
    options = parser.parse_args()
    if not (options.directory / "course").exists():
        create_class(options.directory, options.students)
    course = Course(options.directory / "course")
    if options.latency:
        measure_latency(course)
    else:
        count_keystrokes(course, options.replay)


if __name__ == "__main__":
    main()
