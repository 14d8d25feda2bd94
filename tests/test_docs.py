"""Runs each page's Python blocks and `fastembed` commands, in order, in one folder."""

import re
import shlex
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


def marked(page):
    marks = [pytest.mark.slow] * (page.name in ("large.md", "groups.md", "fasttext.md"))
    return pytest.param(page, marks=marks, id=page.name)


@pytest.mark.parametrize("page", [marked(page) for page in PAGES if any(examples(page))])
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
