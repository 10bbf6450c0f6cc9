from hypothesis import given
from hypothesis import strategies as st

from missingkit.course.editions.copying import update_files
from missingkit.course.io.file_tree import read_files


def test_update_files_keeps_modified_files(tmp_path):
    update_files(tmp_path, {"a/one": b"1", "two": b"1", "same": b"1"}, "manifest")
    (tmp_path / "two").write_bytes(b"mine")
    (tmp_path / "same").write_bytes(b"mine")

    changes = update_files(
        tmp_path, {"a/one": b"2", "two": b"2", "same": b"1", "new": b"2"}, "manifest"
    )

    assert (changes.added, changes.updated, changes.kept) == (["new"], ["a/one"], ["two"])
    assert read_files(tmp_path, "") == {
        "/a/one": b"2",
        "/two": b"mine",
        "/same": b"mine",
        "/new": b"2",
    }


def test_damaged_manifest_prevents_overwriting(tmp_path):
    update_files(tmp_path, {"one": b"1"}, "manifest")
    (tmp_path / ".missingkit" / "manifest.json").write_text("{")

    assert update_files(tmp_path, {"one": b"2"}, "manifest").kept == ["one"]
    assert (tmp_path / "one").read_bytes() == b"1"


names = st.sampled_from(["a", "b", "c/d"])
versions = st.dictionaries(names, st.sampled_from([b"1", b"2", b"3"]))


@given(st.lists(st.tuples(versions, st.sets(names)), max_size=6))
def test_update_sequence_keeps_edits_and_prunes_stale_files(tmp_path_factory, weeks):
    directory, edits = tmp_path_factory.mktemp("copies"), {}
    for week, (edition, edited) in enumerate(weeks):
        update_files(directory, edition, "manifest", prune=True)
        assert read_files(directory, ".") == {f"./{k}": v for k, v in (edition | edits).items()}
        for name in edited:
            edits[name] = f"work of week {week}".encode()
            (directory / name).parent.mkdir(exist_ok=True)
            (directory / name).write_bytes(edits[name])
