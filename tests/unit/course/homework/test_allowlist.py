"""Which files of a homework's directory students receive."""

import nbformat
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell

from missingkit.course.errors import CourseError
from missingkit.course.homework.allowlist import Declaration, select_files
from missingkit.course.homework.loading import load_homework
from missingkit.course.homework.references import Document
from missingkit.course.homework.student_files import build_student_files
from missingkit.course.io.file_tree import write_files
from tests.support.grading_course import make_cell, make_course, write_notebook

DECOYS = (
    *("hw.html", "hw.pdf", "hw.py", "hw7_solutions.pdf", "answers.py", "rubric.md", "notes.txt"),
    *("old_checks.py", "key.csv", "data/answer_key.csv", "old/wave1.csv", "Makefile"),
    *("hw_answers.csv", "data/private/full.csv", "data/expected_output.csv"),
)
WAVES = ["data/wave1.csv", "data/wave2.csv"]


def select_from_names(names, code="", prose="", contents=None, **documents):
    files = dict.fromkeys([*DECOYS, *names], b"1,2\n") | (contents or {})
    hidden = {key: [Document([source])] for key, source in documents.items()}
    public = [Document([code], [prose])]
    return select_files(files, Declaration(), public, notebook_names=["hw"], **hidden)


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("pd.read_csv('trial.csv')", ["trial.csv"]),
        ("pd.read_csv('./Trial.CSV')", ["trial.csv"]),
        (r"pd.read_csv('data\\wave1.csv')", WAVES[:1]),
        ("open('survey_answers.csv')", ["survey_answers.csv"]),
        ("open('table [1].csv')", ["table [1].csv"]),
        ("open('50%done {x}.csv')", ["50%done {x}.csv"]),
        ("glob.glob('data/*.csv')", WAVES),
        ("glob('data/*')", ["data/survey_answers.csv", "data/resolution.csv", "data/hw.csv"]),
        ("glob(os.path.join('data', '*.csv'))", WAVES),
        ("Path('data').glob('wave?.csv')", WAVES),
        ("Path('data').rglob('*.csv')", [*WAVES, "data/more/wave3.csv"]),
        ("Path().glob('*.csv')", ["trial.csv"]),
        ("DATA = Path('data')\nlist(DATA.iterdir())", WAVES),
        ("os.listdir('data')", WAVES),
        ("pd.read_parquet('panel')", ["panel/part0.parquet"]),
        ("[pd.read_csv(f'data/wave{i}.csv') for i in range(2)]", WAVES),
        ("open('data/wave%d.csv' % i)", WAVES),
        ("open('data/wave{}.csv'.format(i))", WAVES),
        ("open('data/wave' + str(i) + '.csv')", WAVES),
        ("for name in ['a', 'b']: open(f'{name}.csv')", ["a.csv", "b.csv"]),
        ("open(f'answers_{year}.csv')", ["answers_2020.csv"]),
        ("DATA = Path.cwd() / 'data'\nopen(DATA / 'wave1.csv')", WAVES[:1]),
        ("open(Path('data', 'wave1').with_suffix('.csv'))", WAVES[:1]),
        ("open(os.path.join('data', 'wave1.csv'))", WAVES[:1]),
        ("def load(name, root='data'):\n    return open(Path(root) / name)", WAVES),
        ("FILES = {'a': 'wave1.csv'}\nopen(Path('data') / FILES[key])", WAVES),
        ("os.chdir('data')\nopen('wave1.csv')", WAVES[:1]),
        ("print(f'{len(pd.read_csv(\"trial.csv\"))} rows')", ["trial.csv"]),
        ("%matplotlib inline\n!head trial.csv", ["trial.csv"]),
        ("%run helpers", ["helpers.py"]),
        ("x = \nopen('trial.csv')", ["trial.csv"]),
        ("# Read trial.csv here.", ["trial.csv"]),
        ("from tools.io import load", ["tools/__init__.py", "tools/io.py"]),
        ("sys.path.append('lib')\nimport helpers", ["lib/helpers.py"]),
        ("print('*' * 9, f'{a}/{b}', f'hw{n}', f'{a}.{b}', '.', '', 'answers', 'notes')", []),
        ("glob.glob('hw*.html'), Path().glob('*.py')", []),
    ],
)
def test_code_releases_only_referenced_files(code, expected):
    assert select_from_names(expected, code).released == set(expected)


@pytest.mark.parametrize(
    ("prose", "expected"),
    [
        ("![Plot](figures/a%20b.png)", ["figures/a b.png"]),
        ('![Plot [1]](<figures/a b.png> "Title")', ["figures/a b.png"]),
        ("[Guide](./guide%20(1).pdf#page=2)", ["guide (1).pdf"]),
        ("[Data](donne\u0301es.csv)", ["donn\u00e9es.csv"]),
        ("[Rubric][r]\n\n[r]: public_rubric.md", ["public_rubric.md"]),
        ('<img width=9 src="a&amp;b.png">', ["a&b.png"]),
        ("Use **trial.csv**, or _more.csv_.", ["trial.csv", "more.csv"]),
        ("Read hw_instructions.pdf first.", ["hw_instructions.pdf"]),
        ("Read `data/wave*.csv`.", WAVES),
        ("The files are in `data/`.", WAVES),
        ("The files are in the data folder.", WAVES),
        ("We will post hw7_solutions.pdf, and grade by rubric.md.", []),
        ("See https://example.org/notes.txt and mynotes.txt.", []),
    ],
)
def test_prose_releases_only_named_files(prose, expected):
    assert select_from_names(expected, prose=prose).released == set(expected)


def test_references_are_followed_through_modules_and_text_files():
    contents = {
        "tools/__init__.py": b"from .io import load",
        "tools/io.py": b"HERE = Path(__file__).parent\nopen(HERE / 'config.json')",
        "tools/config.json": b'{"table": "data/wave1.csv"}',
        "unused.py": b"open('data/wave2.csv')",
    }
    released = select_from_names(WAVES, "import tools", contents=contents).released
    assert released == contents.keys() - {"unused.py"} | {"data/wave1.csv"}


def test_hidden_code_input_is_grading_only():
    selection = select_from_names(
        ["trial.csv", "truth.csv", "weights.txt"],
        "def load(name):\n    return open(f'{name}.csv')",
        solution="open('weights.txt')",
        checks="student.load_table('truth.csv')",
    )
    assert selection.released == {"trial.csv"}
    assert selection.grading_only == {"truth.csv", "weights.txt"}
    assert selection.withheld["weights.txt"] == "used only by the solution"


def test_solution_output_is_withheld():
    selection = select_from_names(
        ["fit.csv"], prose="Save it as `fit.csv`.", solution="fit.to_csv('fit.csv')"
    )
    assert selection.released == selection.grading_only == set()


@given(st.sets(st.from_regex(r"[a-z][\w é#&+'\[\]-]{0,8}\.(csv|dat)", fullmatch=True)), st.data())
@pytest.mark.slow
def test_only_opened_files_are_released(names, data):
    names = sorted({name.casefold(): name for name in names}.values())
    opened = {name for name in names if data.draw(st.booleans())}
    selection = select_from_names(names, "\n".join(f"open({name!r})" for name in opened))
    assert selection.released == opened
    assert selection.withheld.keys() == {*names, *DECOYS} - opened


@pytest.fixture
def course(tmp_path):
    return make_course(tmp_path / "course")


def list_student_files(course):
    source = course.get_source_directory("hw")
    return set(build_student_files(load_homework(source), source)) - {"hw.ipynb", "selfchecks.py"}


def test_release_toml_includes_and_excludes(course):
    files = dict.fromkeys(["extra/a.csv", "extra/deep/b.csv", "extra/c.txt", "other.csv"], b"1")
    files["release.toml"] = b'include = ["extra/"]\nexclude = ["**/*.txt"]'
    write_files(course.get_source_directory("hw"), files)
    assert list_student_files(course) == {"extra/a.csv", "extra/deep/b.csv"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("include = [", "not valid TOML"),
        ('includes = ["a"]', "unknown key 'includes'"),
        ('include = "a.csv"', "include must be a list"),
        ('include = ["absent.csv"]', "'absent.csv', which matches no file"),
        ('include = ["checks.py"]', "'checks.py', which matches no file"),
        ('include = ["../plain/problem.ipynb"]', "matches no file"),
    ],
)
def test_invalid_release_toml_is_rejected(course, text, message):
    (course.get_source_directory("hw") / "release.toml").write_text(text)
    with pytest.raises(CourseError, match=message):
        list_student_files(course)


def test_copies_and_scratch_notebooks_are_excluded(course):
    source = course.get_source_directory("hw")
    for name in ("solution_old", "Solutions", "_draft", "hw-Copy1", "hw_answers"):
        (source / f"{name}.ipynb").write_bytes((source / "hw.ipynb").read_bytes())
    for name in ("Untitled", "tutorial"):
        write_notebook(source / f"{name}.ipynb", [new_code_cell("1 + 1")])
    notebook = nbformat.read(source / "hw.ipynb", 4)
    notebook.cells.append(new_markdown_cell("See [the tutorial](tutorial.ipynb)."))
    nbformat.write(notebook, source / "hw.ipynb")
    write_notebook(course.get_source_directory("notes") / "solution.ipynb", [])

    assert course.list_homeworks() == ["hw", "plain"]
    assert course.list_notebooks("hw") == [source / "hw.ipynb"]
    assert list(load_homework(source).notebooks) == ["hw"]
    assert list_student_files(course) == {"tutorial.ipynb"}


@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("my plot.png", "![a [b]](attachment:my%20plot.png)"),
        ("my plot.png", "![a](<attachment:my plot.png>)"),
        ("my%20plot.png", "![a](attachment:my%20plot.png)"),
        ("é.png", "![a](attachment:%C3%A9.png 'Title')"),
        ("e\u0301.png", "![a](attachment:\u00e9.png)"),
        ("a (1).png", r"![a](attachment:a%20\(1\).png)"),
        ("a&b.png", '<img src="attachment:a&amp;b.png"/>'),
        ("a.png", "![a][1]\n\n[1]: attachment:a.png"),
    ],
)
def test_release_removes_only_solution_attachments(course, name, reference):
    hidden = name[:-1]  # a prefix of the other name
    answer = f"BEGIN SOLUTION\n![key](attachment:{hidden})\nEND SOLUTION"
    prompt = make_cell("prompt", f"{reference}\n{answer}", markdown=True, points=1, solution=True)
    prompt.attachments = {key: {"image/png": "AAAA"} for key in (name, hidden)}
    write_notebook(course.get_source_directory("pictures") / "pictures.ipynb", [prompt])

    [versions] = load_homework(course.get_source_directory("pictures")).notebooks.values()

    assert list(versions.released.cells[0].attachments) == [name]
    assert hidden in versions.solved.cells[0].attachments
