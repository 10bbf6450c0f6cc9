"""``python -m missingkit`` is the ``missingkit`` command."""

from missingkit.course.cli import main

if __name__ == "__main__":
    main(prog_name="missingkit")
