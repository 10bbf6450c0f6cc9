import zipfile

import pytest

from missingkit.course.gradebook.assessments import Assessment, QuestionReview
from missingkit.course.homework.loading import load_homework
from missingkit.course.homework.rubrics import RubricItem
from missingkit.course.homework.written_questions import list_written_questions
from missingkit.course.nbgrader_adapter.database import open_database
from missingkit.course.nbgrader_adapter.reviews import ReviewTables
from missingkit.course.workflows.adjust import adjust_score
from missingkit.course.workflows.collect import collect_submissions
from missingkit.course.workflows.feedback import return_feedback
from missingkit.course.workflows.grade import grade_homework
from tests.support.platform_files import write_download
from tests.support.small_course import BOTH, ESSAY, ONE, TWO, create_small_course


def grade_essay(course, student, item_text):
    [question] = list_written_questions(course, load_homework(course.get_source_directory("hw3")))
    with open_database(course) as database:
        review = QuestionReview(ReviewTables(database, "hw3"), question)
        review.write_item("cause", RubricItem(points=2, text=item_text))
        [answer_id] = (key for key, a in review.answers.items() if a.row.student_id == student)
        assessment = Assessment(proportions={"cause": 1}, status="graded")
        review.write_assessment(answer_id, assessment, "grader", "2027-02-03T00:00:00")


@pytest.mark.slow
def test_only_selected_or_changed_results_are_returned(tmp_path):
    course = create_small_course(tmp_path)
    download = write_download("canvas", tmp_path / "in.zip", {ONE: BOTH, TWO: ESSAY})
    collect_submissions(course, "hw3", download)
    grade_homework(course, "hw3", jobs=1)
    first, second = course.list_students("hw3")
    grade_essay(course, second, "Names a cause.")

    assert return_feedback(course, "hw3", [first]).page_count == 1
    assert not course.get_feedback_directory(second, "hw3").exists()
    assert f"Changed (1): {second}" in return_feedback(course, "hw3", only_changed=True).lines
    grade_homework(course, "hw3", jobs=1, force=True)
    assert return_feedback(course, "hw3", only_changed=True).page_count == 0
    adjust_score(course, "hw3", first, 9, "On appeal.")
    assert f"Changed (1): {first}" in return_feedback(course, "hw3", only_changed=True).lines
    grade_essay(course, second, "Names the cause.")
    assert f"Changed (1): {second}" in return_feedback(course, "hw3", only_changed=True).lines

    archives = [zipfile.ZipFile(path) for path in sorted(course.root.glob("feedback/*.zip"))]
    names = [archive.namelist() for archive in archives]
    assert [len(each) for each in names] == [1, 1, 1, 1]
    assert names[0] == names[2] != names[1]
    assert b"On appeal." in archives[2].read(names[2][0])
    assert b"**2 / 2** Names the cause." in archives[3].read(names[3][0])
