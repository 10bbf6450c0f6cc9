"""Write the ZIPs that are uploaded to a platform. Only our own ZIPs are overwritten."""

import io
import stat
import time
import zipfile
from collections.abc import Mapping
from pathlib import Path

from missingkit._utils.atomic_write import write_atomically
from missingkit.course.errors import CourseError
from missingkit.course.io.file_errors import translate_sheet_errors

SIGNATURE = b"Written by missingkit"


def write_zip(output: Path, files: Mapping[str, bytes]) -> None:
    """Write a ZIP, with its scripts executable. With no files, remove the earlier one instead."""
    with translate_sheet_errors():
        if output.exists() and not output.read_bytes().endswith(SIGNATURE):
            raise CourseError(
                f"{output} exists, and missingkit did not write it. Name another file."
            )
        if not files:
            output.unlink(missing_ok=True)
            return
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            archive.comment = SIGNATURE  # a ZIP ends with its comment
            for name, content in files.items():
                member = zipfile.ZipInfo(name, time.localtime()[:6])
                member.create_system = 3  # Unix, so that the mode is read wherever this was built
                mode = 0o755 if content.startswith(b"#!") else 0o644
                member.external_attr = (stat.S_IFREG | mode) << 16
                archive.writestr(member, content, zipfile.ZIP_DEFLATED)
        write_atomically(output, buffer.getvalue())
