import sqlite3
from contextlib import closing
from importlib.resources import files

from alembic.script import ScriptDirectory

from missingkit.course.folder import Course
from missingkit.course.nbgrader_adapter.database import open_gradebook, open_snapshot
from missingkit.course.nbgrader_adapter.scores import read_names


def test_new_gradebook_is_stamped_with_latest_nbgrader_revision(tmp_path):
    course = Course(tmp_path)
    with open_gradebook(course):
        pass
    expected = ScriptDirectory(str(files("nbgrader") / "alembic")).get_current_head()
    with closing(sqlite3.connect(course.gradebook)) as connection:
        assert connection.execute("SELECT * FROM alembic_version").fetchall() == [(expected,)]


def test_snapshot_discards_changes(tmp_path):
    course = Course(tmp_path)
    with open_gradebook(course) as gradebook:
        gradebook.add_student("stored")
    before = course.gradebook.read_bytes()
    for _ in range(2):
        with open_snapshot(course) as database:
            assert list(read_names(database)) == ["stored"]
            database.execute("INSERT INTO student (id) VALUES ('discarded')")
    assert course.gradebook.read_bytes() == before
