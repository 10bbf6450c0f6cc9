"""Measure how well `similarity` separates copies from independent work, and its CPU time.

python -m tests.benchmarks.similarity
"""

import random
import time
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

from missingkit.course.editions.instructor import init_course
from missingkit.course.homework.loading import load_homework
from missingkit.course.similarity.answers import AnswerReader
from missingkit.course.similarity.ranking import Comparison
from missingkit.course.workflows.similarity import write_similarity_report
from tests.support.copied_answers import (
    WRITTEN_IDS,
    copy_answers,
    read_independent_answers,
    read_solution_answers,
    submit_answers,
)

LONG_IDS = ("regression", "combination", "correlation", "recover", "jackknife")


def measure_detection(course, homework):
    """Let each student copy from each other author, and count the pairs that then rank first."""
    reader, independent = AnswerReader(course, homework), read_independent_answers()
    authors = {"solution": read_solution_answers(course)} | independent
    code_ids = authors["solution"].keys() - set(WRITTEN_IDS)

    def build_answers(sources):
        return {
            ("hw3", name): reader.build_answer(source, name not in WRITTEN_IDS)
            for name, source in sources.items()
        }

    honest = list(map(build_answers, authors.values()))
    sources, rng = list(authors.values()), random.Random(0)
    print(f"Highest independent pair: {Comparison(honest).rank_pairs()[0].score:.0f}")
    selectors = {
        "all code": lambda available: code_ids,
        "three long code answers": lambda available: rng.sample(available, 3),
        "one long code answer": lambda available: rng.sample(available, 1),
        "both written answers": lambda available: WRITTEN_IDS,
    }
    for label, select_ids in selectors.items():
        outcomes = []
        for author, copier in permutations(range(len(honest)), 2):
            if copier:
                names = select_ids([name for name in LONG_IDS if name in sources[author]])
                answers = list(honest)
                copied = copy_answers(sources[author], names)
                answers[copier] = honest[copier] | build_answers(copied)
                top = Comparison(answers).rank_pairs()[0]
                outcomes.append({top.first, top.second} == {author, copier})
        print(f"Copied {label}: first in {sum(outcomes)} of {len(outcomes)} classes", flush=True)


def measure_time(course, homework, student_count):
    authors, rng = list(read_independent_answers().values()), random.Random(0)
    for index in range(student_count):
        answers = {name: rng.choice(authors).get(name, "") for name in authors[0]}
        submit_answers(course, homework.notebooks["hw3"].released, f"sample{index}", answers)
    start = time.process_time()
    write_similarity_report(course, "hw3")
    print(f"{student_count} students: {time.process_time() - start:.1f} s of CPU", flush=True)


def main():
    with TemporaryDirectory() as directory:
        course = init_course(Path(directory))
        homework = load_homework(course.get_source_directory("hw3"))
        measure_detection(course, homework)
        for student_count in (120, 1200):
            measure_time(course, homework, student_count)


if __name__ == "__main__":
    main()
