"""Runs each page's Python blocks and `fastembed` commands, in order, in one folder."""

import re
import runpy
import shlex
import shutil
import subprocess
from itertools import starmap
from pathlib import Path

import numpy as np
import pytest
from corpora import labelled, write
from speeches import write_speeches

from fastembed.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WORDS = "king queen man woman cat dog car the a sat ran"
NUMBER = r"(-?\d+(?:\.\d+)?)"
RACES = "<!-- varies -->"  # before an output whose numbers depend on a race between threads


class Output(str):
    """What the example before it prints. The last digit of a fraction may differ by machine."""

    varies = False

    def matches(self, printed):
        shown, found = (re.split(NUMBER, " ".join(text.split())) for text in (self, printed))
        numbers = zip(shown[1::2], found[1::2], strict=False)
        return shown[::2] == found[::2] and (self.varies or all(starmap(is_close, numbers)))


def is_close(shown, found):
    decimals = len(shown.partition(".")[2])
    return abs(float(shown) - float(found)) <= 1.5 * 10.0**-decimals * bool(decimals)


def test_a_wrong_number_would_be_seen():
    assert Output("7 cats, 0.53").matches("7  cats, 0.54\n")
    assert not any(map(Output("7 cats, 0.53").matches, ["8 cats, 0.53", "7 cats, 0.55", "7 cats"]))


def examples(page):
    for mark, language, code in re.findall(
        f"({RACES}\n)?```(\\w+)\n(.*?)```", page.read_text("utf-8"), re.S
    ):
        if language == "python":
            yield code
        elif language == "output":
            (output := Output(code)).varies = bool(mark)
            yield output
        elif language == "sh":
            lines = code.replace("\\\n", "").splitlines()
            yield from (shlex.split(x, comments=True) for x in lines if x.startswith("fastembed "))


@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "corpus.txt", np.random.default_rng(0).choice(WORDS.split(), (500, 9)))
    for name in ("train.txt", "valid.txt"):
        write(tmp_path / name, labelled(100))
    Path("pairs.txt").write_text("cat dog 8\nking queen 9\ncat car 1\n")
    Path("analogies.txt").write_text(": family\nman king woman queen\n")
    Path("neutral.txt").write_text("cat\ndog\ncar\nran\n")
    Path("raw.txt").write_text("A cat is a mammal. We saw trees such as oaks and elms.\n")
    Path("reviews.csv").write_text("id,text\n" + '1,"Not boring, so good!"\n' * 9)
    films = "Toy Story", "Aladdin", "Alien", "Casablanca", "Vertigo"
    write(
        tmp_path / "ratings.csv",
        [["user,title"], *([f"{n // 3},{films[n % 5]}"] for n in range(60))],
    )
    write_speeches(tmp_path / "speeches.csv")
    names = {}
    for example in examples(page):
        if isinstance(example, Output):
            assert example.matches(printed := capsys.readouterr().out), printed
            continue
        capsys.readouterr()
        if isinstance(example, str):
            exec(example, names)
        elif example != ["fastembed", "demo"]:  # slow, and tested with the other commands
            assert main(example[1:]) == 0, example


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_every_figure_has_its_command_and_the_readme_repeats_them():
    manual = runpy.run_path(ROOT / "benchmarks" / "manual.py")
    readme, page = ((ROOT / name).read_text("utf-8") for name in ("README.md", "docs/speed.md"))
    assert manual["with_headline"](readme, page) == readme
    assert "|---|" not in manual["BLOCK"].sub("", page.partition("\n## ")[2])
    for block in manual["BLOCK"].finditer(page):
        assert (ROOT / block["command"].split()[1]).is_file()


@pytest.fixture
def run_manual(tmp_path, monkeypatch):
    """Run manual.py on a page of two tables, whose benchmarks are given, and return the page."""
    (tmp_path / "docs").mkdir()
    (tmp_path / "benchmarks").mkdir()
    page = tmp_path / "docs" / "speed.md"
    block = "```sh\npython benchmarks/{0}.py\n```\n\n<!-- {0} -->\nold\n<!-- end -->\n"
    page.write_text("<!-- machine -->\n<!-- end -->\n" + block.format("one") + block.format("two"))
    (tmp_path / "README.md").write_text("")
    manual = runpy.run_path(shutil.copy(ROOT / "benchmarks/manual.py", tmp_path / "benchmarks"))

    def run(*options, **benchmarks):
        for name, code in benchmarks.items():
            (tmp_path / "benchmarks" / f"{name}.py").write_text(code)
        keep = str(tmp_path / "keep")
        monkeypatch.setattr("sys.argv", ["manual.py", ".", "--keep", keep, *options])
        manual["main"]()
        return page.read_text()

    return run


def test_a_stopped_run_of_the_benchmarks_resumes(run_manual):
    with pytest.raises(subprocess.CalledProcessError):
        run_manual(one="print('first')", two="1 / 0")
    page = run_manual(one="1 / 0", two="print('second')")
    assert re.findall("first|second|old", page) == ["first", "second"]


def test_only_a_table_that_was_measured_apart_names_its_machine(run_manual):
    page = run_manual(one="print('first')", two="print('second')")
    assert re.findall("cores of|first|second", page) == ["cores of", "first", "second"]
    assert run_manual() == page
    page = run_manual("--only", "one", one="print('again')")
    assert re.findall("cores of|again|second", page) == ["cores of", "again", "cores of", "second"]
