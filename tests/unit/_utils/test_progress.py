import sys

from missingkit._utils.progress import track_progress


def test_bar_avoids_stderr_only_in_a_notebook(monkeypatch, capsys):
    for is_notebook in (False, True):
        monkeypatch.setitem(sys.modules, "ipykernel", None)
        if not is_notebook:
            monkeypatch.delitem(sys.modules, "ipykernel")
        track_progress(range(3), "Counting").display()
        output, error = capsys.readouterr()
        assert ("Counting" in output, "Counting" in error) == (is_notebook, not is_notebook)
