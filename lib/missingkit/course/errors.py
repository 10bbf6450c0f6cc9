"""The error that commands print as a message, without a traceback."""


class CourseError(Exception):
    """An error that the user can fix. The message states the cause and the remedy.

    Examples
    --------
    >>> from missingkit.course.errors import CourseError
    >>> from missingkit.course.folder import Course
    >>> try:
    ...     Course.at("empty-directory")
    ... except CourseError as error:
    ...     print("no assignments directory" in str(error))
    True
    """
