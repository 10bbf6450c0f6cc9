"""Grading on a real local cluster."""

from concurrent.futures import ThreadPoolExecutor

import psutil
from distributed import LocalCluster

from missingkit.course.marks import read_marks
from missingkit.course.workflows.grade import grade_homework
from tests.support.grading_course import (
    get_scores,
    make_course,
    submit_class,
    wait_for_graded_notebook,
)


def test_killed_worker_changes_no_score(tmp_path):
    course = make_course(tmp_path / "course")
    expected = submit_class(course, 10, sleep_seconds=0.5)
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path / "dask"),
        memory_limit=0,
    )
    with cluster, ThreadPoolExecutor(1) as background:
        worker_process = psutil.Process(cluster.workers[0].pid)
        grading = background.submit(
            grade_homework, course, "hw", scheduler=cluster.scheduler_address
        )
        wait_for_graded_notebook(course)
        # The workers cannot be reading the homework from the course: it is no longer there.
        source = course.get_source_directory("hw").rename(tmp_path / "elsewhere")
        assert not grading.done()
        worker_process.kill()
        run = grading.result()
    source.rename(course.get_source_directory("hw"))
    assert run.failed == {}
    assert [get_scores(result) for result in read_marks(course, "hw")] == expected
