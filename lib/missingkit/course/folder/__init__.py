"""The layout of a course directory, which follows nbgrader's."""

from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from missingkit.course.errors import CourseError
from missingkit.course.folder.source_files import list_candidate_notebooks, list_notebooks


@dataclass(frozen=True)
class Course:
    """The paths inside an instructor's course directory. Open one with `Course.at`.

    Parameters
    ----------
    root : pathlib.Path
        The absolute path of the course directory.

    Examples
    --------
    >>> from pathlib import Path
    >>> from missingkit.course.folder import Course
    >>> Course(Path("/course")).gradebook.as_posix()
    '/course/gradebook.db'
    """

    root: Path

    @classmethod
    def at(cls, path: str | Path) -> Course:
        """Open the course in a directory.

        Parameters
        ----------
        path : str or pathlib.Path
            The course directory.

        Returns
        -------
        Course
            The course, with an absolute ``root``.

        Raises
        ------
        CourseError
            If ``path`` has no ``assignments/`` directory.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.folder import Course
        >>> Path("my-course/assignments").mkdir(parents=True, exist_ok=True)
        >>> Course.at("my-course").root.name
        'my-course'
        """
        root = Path(path).resolve()
        if not (root / "assignments").is_dir():
            raise CourseError(
                f"{root} is not an instructor's course: it has no assignments directory. "
                "Specify one with --course, or create one with `missingkit init DIR`."
            )
        return cls(root)

    def get_source_directory(self, homework: str) -> Path:
        """Return the directory of a homework's source, including its solutions.

        Parameters
        ----------
        homework : str
            The homework's name.

        Returns
        -------
        pathlib.Path
            The directory, which need not exist.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.folder import Course
        >>> Course(Path("/course")).get_source_directory("hw3").as_posix()
        '/course/assignments/hw3'
        """
        return self.root / "assignments" / homework

    def get_release_directory(self, homework: str) -> Path:
        """Return the directory of a homework's released files.

        Parameters
        ----------
        homework : str
            The homework's name.

        Returns
        -------
        pathlib.Path
            The directory, which need not exist.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.folder import Course
        >>> Course(Path("/course")).get_release_directory("hw3").as_posix()
        '/course/release/hw3'
        """
        return self.root / "release" / homework

    def get_submitted_directory(self, student: str, homework: str) -> Path:
        """Return the directory of a student's submission.

        Parameters
        ----------
        student : str
            The student's id.
        homework : str
            The homework's name.

        Returns
        -------
        pathlib.Path
            The directory, which need not exist.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.folder import Course
        >>> Course(Path("/course")).get_submitted_directory("sample1", "hw3").as_posix()
        '/course/submitted/sample1/hw3'
        """
        return self.root / "submitted" / student / homework

    def get_autograded_directory(self, student: str, homework: str) -> Path:
        """Return the directory of a student's graded notebooks.

        Parameters
        ----------
        student : str
            The student's id.
        homework : str
            The homework's name.

        Returns
        -------
        pathlib.Path
            The directory, which need not exist.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.folder import Course
        >>> Course(Path("/course")).get_autograded_directory("sample1", "hw3").as_posix()
        '/course/autograded/sample1/hw3'
        """
        return self.root / "autograded" / student / homework

    def get_feedback_directory(self, student: str, homework: str) -> Path:
        """Return the directory of a student's feedback.

        Parameters
        ----------
        student : str
            The student's id.
        homework : str
            The homework's name.

        Returns
        -------
        pathlib.Path
            The directory, which need not exist.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.folder import Course
        >>> Course(Path("/course")).get_feedback_directory("sample1", "hw3").as_posix()
        '/course/feedback/sample1/hw3'
        """
        return self.root / "feedback" / student / homework

    @property
    def gradebook_url(self) -> str:
        """The SQLAlchemy URL of the gradebook."""
        return f"sqlite:///{quote(self.gradebook.as_posix(), safe='/:')}"

    @property
    def gradebook(self) -> Path:
        """The path of the gradebook, an SQLite file."""
        return self.root / "gradebook.db"

    def list_homeworks(self) -> list[str]:
        """List the directories in ``assignments/`` that contain a notebook.

        Returns
        -------
        list of str
            The homework names, sorted.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.folder import Course
        >>> course = Course(Path.cwd())
        >>> course.get_source_directory("hw1").mkdir(parents=True, exist_ok=True)
        >>> (course.get_source_directory("hw1") / "hw1.ipynb").touch()
        >>> course.list_homeworks()
        ['hw1']
        """
        directories = self.root.glob("assignments/[!.]*/")
        return sorted(path.name for path in directories if list_candidate_notebooks(path))

    def require_homework(self, homework: str) -> Path:
        """Check that a homework exists, and return its source directory.

        Parameters
        ----------
        homework : str
            The homework's name.

        Returns
        -------
        pathlib.Path
            The source directory.

        Raises
        ------
        CourseError
            If the course has no such homework.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.folder import Course
        >>> course = Course(Path.cwd())
        >>> course.get_source_directory("hw1").mkdir(parents=True, exist_ok=True)
        >>> (course.get_source_directory("hw1") / "hw1.ipynb").touch()
        >>> course.require_homework("hw1").name
        'hw1'
        """
        if homework not in (names := self.list_homeworks()):
            available = ", ".join(names) or "none"
            raise CourseError(
                f"There is no homework called {homework!r}. This course has: {available}."
            )
        return self.get_source_directory(homework)

    def list_notebooks(self, homework: str) -> list[Path]:
        """List a homework's source notebooks, excluding scratch notebooks and copies.

        Parameters
        ----------
        homework : str
            The homework's name.

        Returns
        -------
        list of pathlib.Path
            The notebooks, sorted.

        Raises
        ------
        CourseError
            If the course has no such homework.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.folder import Course
        >>> course = Course(Path.cwd())
        >>> course.get_source_directory("hw1").mkdir(parents=True, exist_ok=True)
        >>> (course.get_source_directory("hw1") / "hw1.ipynb").touch()
        >>> [path.name for path in course.list_notebooks("hw1")]
        ['hw1.ipynb']
        """
        return list_notebooks(self.require_homework(homework))

    def list_students(self, homework: str) -> list[str]:
        """List the students who have submitted a homework.

        Parameters
        ----------
        homework : str
            The homework's name.

        Returns
        -------
        list of str
            The student ids, sorted.

        Examples
        --------
        >>> from pathlib import Path
        >>> from missingkit.course.folder import Course
        >>> course = Course(Path.cwd())
        >>> course.get_submitted_directory("sample1", "hw1").mkdir(parents=True, exist_ok=True)
        >>> course.list_students("hw1")
        ['sample1']
        """
        directories = (self.root / "submitted").glob("*/")
        return sorted(path.name for path in directories if (path / homework).is_dir())
