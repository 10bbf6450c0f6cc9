"""One homework's written answers and their assessments, in the form that the page uses."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from missingkit.course.errors import CourseError
from missingkit.course.folder import Course
from missingkit.course.gradebook.assessments import QuestionReview
from missingkit.course.gradebook.merging import UNRESOLVED_OUTCOMES, Edit, MergeResult, merge_edits
from missingkit.course.gradebook.overrides import Overrides
from missingkit.course.gradebook.results import GRADED_STATUSES, create_ungraded_error
from missingkit.course.homework.cache import load_cached_homework
from missingkit.course.homework.loading import Homework
from missingkit.course.homework.written_questions import list_written_questions
from missingkit.course.marks import Result, read_marks
from missingkit.course.nbgrader_adapter.database import open_database
from missingkit.course.nbgrader_adapter.reviews import ReviewTables, open_review_tables
from missingkit.course.pages import markup
from missingkit.course.roster.store import Roster
from missingkit.course.settings import load_settings
from missingkit.course.web.review.anonymity import Redactor
from missingkit.course.web.review.answers import Answer, GradedNotebook

type Reviews = dict[str, QuestionReview]  # by question key

FRAGMENT_FIELDS = ("body", "relevant_outputs", "other_outputs")  # of an `Answer`


class HomeworkReview:
    """The graded submissions of ``homework``. Assessments are read anew in each transaction."""

    def __init__(self, course: Course, homework: str, is_exported: bool = False) -> None:
        self.course, self.homework, self.is_exported = course, homework, is_exported
        self.load_answers()

    def load_answers(self) -> None:
        """Read the homework, and the answers of each submission whose grading is up to date."""
        loaded = load_cached_homework(self.course, self.homework)
        overrides = Overrides(self.homework, loaded.graded_cells, load_settings(self.course))
        excluded = overrides.dropped | overrides.credited
        questions = list_written_questions(self.course, loaded)
        self.questions = [q for q in questions if (q.part.notebook, q.part.id) not in excluded]
        if not self.questions:
            raise CourseError(f"{self.homework} has no question that needs manual grading.")
        results = read_marks(self.course, self.homework)
        graded = {r.student for r in results if r.status in GRADED_STATUSES and r.questions}
        if not graded:
            raise create_ungraded_error(self.homework)
        with open_database(self.course), self.open_reviews() as (tables, reviews):
            self.fingerprints = tables.read_fingerprints()
        self.redactor = _build_redactor(self.course, loaded, results)
        self.students = {  # by answer id
            answer_id: answer.row.student_id
            for review in reviews.values()
            for answer_id, answer in review.answers.items()
        }
        self.answers: dict[str, Answer] = {}
        self.ungraded = {result.student for result in results if result.status == "ungraded"}
        ids = {(k, self.students[i]): i for k, review in reviews.items() for i in review.answers}
        for student in graded:
            try:
                answers = self._extract_answers(loaded, student)
                self.answers |= {ids[key, student]: answer for key, answer in answers.items()}
            except OSError, ValueError, LookupError:  # `grade` rewrites a damaged notebook
                self.ungraded.add(student)

    @contextmanager
    def open_reviews(self) -> Iterator[tuple[ReviewTables, Reviews]]:
        with open_review_tables(self.course, self.homework) as tables:
            yield tables, {each.key: QuestionReview(tables, each) for each in self.questions}

    def reload_if_regraded(self) -> None:
        with open_review_tables(self.course, self.homework) as tables:
            is_regraded = tables.read_fingerprints() != self.fingerprints
        if is_regraded:
            self.load_answers()

    def merge_edits(self, edits: Sequence[Edit]) -> tuple[list[MergeResult], dict[str, Any]]:
        """Merge ``edits`` in one transaction. Return their outcomes and the resulting state."""
        digests = {answer_id: answer.digest for answer_id, answer in self.answers.items()}
        with self.open_reviews() as (tables, reviews):
            results = merge_edits(tables, reviews, digests, edits)
            return results, self._build_state(tables, reviews)

    def read_state(self) -> dict[str, Any]:
        """Return everything that an edit can change."""
        return self.merge_edits([])[1]

    def build_content(self, answer_ids: Collection[str]) -> dict[str, Any]:
        """Return the questions and the given answers. Each distinct fragment is stored once."""
        fragments: dict[str, str] = {}

        def add_fragments(values: list[str]) -> list[str]:
            keys = [hashlib.sha256(v.encode(errors="replace")).hexdigest()[:16] for v in values]
            fragments.update(zip(keys, values, strict=True))
            return keys

        with self.open_reviews() as (_, reviews):
            questions = [_describe_question(review) for review in reviews.values()]
        for question, review in zip(questions, reviews.values(), strict=True):
            question["answers"] = [
                {"id": answer_id, "digest": answer.digest, "is_blank": answer.is_blank}
                | {name: add_fragments(getattr(answer, name)) for name in FRAGMENT_FIELDS}
                for answer_id in review.answers
                if answer_id in answer_ids and (answer := self.answers.get(answer_id))
            ]
        questions = [question for question in questions if question["answers"]]
        return {"homework": self.homework, "questions": questions, "fragments": fragments}

    def _extract_answers(self, homework: Homework, student: str) -> dict[str, Answer]:
        directory, answers = self.course.get_autograded_directory(student, self.homework), {}
        for name, versions in homework.notebooks.items():
            content = (directory / f"{name}.ipynb").read_bytes()
            notebook = GradedNotebook(content, versions, student, self.redactor, self.is_exported)
            for question in self.questions:
                if question.part.notebook == name:
                    answers[question.key] = notebook.extract_answer(question)
        return answers

    def _build_state(self, tables: ReviewTables, reviews: Reviews) -> dict[str, Any]:
        state: dict[str, Any] = {"items": {}, "assessments": {}, "authors": {}, "markup": {}}
        state["max_scores"] = {key: review.max_score for key, review in reviews.items()}
        for key, review in reviews.items():
            state["items"][key] = [[i, item.model_dump()] for i, item in review.items.items()]
            texts = [text for item in review.items.values() for text in (item.text, item.note)]
            state["markup"] |= {text: markup.render_markdown(text) for text in texts}
            for answer_id, answer in review.answers.items():
                state["assessments"][answer_id] = answer.assessment.model_dump()
                if answer.grader:
                    state["authors"][answer_id] = [answer.grader, answer.timestamp]
        state["conflicts"] = defaultdict(list)
        for outcome in UNRESOLVED_OUTCOMES:
            for row in tables.read_edits(outcome=outcome):
                if row.edit["kind"] == "answer":
                    state["conflicts"][row.target].append(row.edit | {"outcome": outcome})
        return state


def _describe_question(review: QuestionReview) -> dict[str, Any]:
    question, model_answer = review.question, review.question.model_answer
    return {
        "key": question.key,
        "title": question.part.title,
        "max_score": review.max_score,
        "prompt": "".join(markup.render_cell(cell, trusted=True) for cell in question.prompt),
        "model_answer": markup.render_cell(model_answer, trusted=True) if model_answer else "",
        "mark_scheme": markup.render_markdown(question.mark_scheme, trusted=True),
        "guidance": markup.render_markdown(review.guidance, trusted=True),
        "is_scheme_changed": review.mark_scheme != question.mark_scheme,
    }


def _build_redactor(course: Course, homework: Homework, results: list[Result]) -> Redactor:
    names = {result.student: {result.name} for result in results}
    keys = {result.student: {result.student} for result in results}
    for student, person in Roster.load(course).students.items():
        names.setdefault(student, set()).add(person.name)
        keys.setdefault(student, set()).update([student, *person.keys.values()])
    for student, student_names in names.items():
        if not any(student_names):  # an id such as jane.doe is then the only record of the name
            student_names.add(" ".join(re.findall(r"[^\W\d_]{3,}", student.partition("@")[0])))
    cells = (cell for versions in homework.notebooks.values() for cell in versions.solved.cells)
    return Redactor(names, keys, "\n".join(cell.source for cell in cells))
