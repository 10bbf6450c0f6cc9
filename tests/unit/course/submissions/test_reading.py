import os

import pytest

from missingkit.course.io.file_tree import write_files
from missingkit.course.submissions.reading import compute_signature, read_submission


def test_too_deep_directory_is_flagged(tmp_path):
    write_files(tmp_path, {"d/" * 12 + "mine.py": b""})
    assert "too deep" in read_submission(tmp_path, "sample").flags[0]


@pytest.mark.parametrize(
    "change",
    [
        lambda path: path.write_bytes(b"new"),
        lambda path: path.rename(path.with_name("other.py")),
        lambda path: path.with_name("other.py").touch(),
        lambda path: path.unlink(),
    ],
    ids=["same size", "renamed", "added", "deleted"],
)
def test_signature_changes_with_files(tmp_path, change):
    write_files(tmp_path, {"d/mine.py": b"old"})
    os.utime(tmp_path / "d" / "mine.py", (0, 0))
    signature = compute_signature(tmp_path)
    read_submission(tmp_path, "sample")
    assert compute_signature(tmp_path) == signature
    change(tmp_path / "d" / "mine.py")
    assert compute_signature(tmp_path) != signature
