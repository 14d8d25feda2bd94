"""The benchmarks' own logic. Nothing is timed here."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BENCHMARKS = ROOT / "benchmarks"
WITHOUT_A_TABLE = {"held_out", "manual"}  # the first backs the report's score


@pytest.fixture
def manual(monkeypatch):
    with monkeypatch.context() as patch:  # or its modules would hide the tests' folders
        patch.syspath_prepend(BENCHMARKS)
        return runpy.run_path(BENCHMARKS / "manual.py")


def test_every_figure_has_its_command_and_its_machine(manual):
    page = (ROOT / "docs/speed.md").read_text("utf-8")
    assert "|---|" not in manual["BLOCK"].sub("", page)
    blocks = list(manual["BLOCK"].finditer(page))
    assert [x["name"] for x in blocks if not re.search(r"cores? of|\A\Z", x["figures"])] == []
    named = {Path(block["command"].split()[1]).stem for block in blocks}
    assert named | WITHOUT_A_TABLE == {path.stem for path in BENCHMARKS.glob("[!_]*.py")}


def test_the_readme_repeats_the_measured_figures(manual):
    readme, page = ((ROOT / name).read_text("utf-8") for name in ("README.md", "docs/speed.md"))
    assert manual["with_headline"](readme, page) == readme


@pytest.mark.slow
def test_every_benchmark_finds_what_it_imports():
    for peer in ("gensim", "distributed", "matplotlib", "sklearn"):
        pytest.importorskip(peer)
    code = "import " + ", ".join(path.stem for path in BENCHMARKS.glob("*.py"))
    subprocess.run(
        [sys.executable, "-c", f"import sys; sys.path.insert(0, sys.argv[1]); {code}", BENCHMARKS],
        check=True,
    )


@pytest.fixture
def run_manual(tmp_path, monkeypatch, manual):
    """Run manual.py on a page of two tables, whose benchmarks are given, and return the page."""
    (tmp_path / "docs").mkdir()
    (tmp_path / "benchmarks").mkdir()
    page = tmp_path / "docs" / "speed.md"
    block = "```sh\npython benchmarks/{0}.py\n```\n\n<!-- {0} -->\nold\n<!-- end -->\n"
    page.write_text(block.format("one") + block.format("two"))
    (tmp_path / "README.md").write_text("")
    main = manual["main"]
    main.__globals__.update(ROOT=tmp_path, PAGE=page, README=tmp_path / "README.md")

    def run(*options, **benchmarks):
        for name, code in benchmarks.items():
            (tmp_path / "benchmarks" / f"{name}.py").write_text(code)
        keep = str(tmp_path / "keep")
        monkeypatch.setattr("sys.argv", ["manual.py", ".", "--keep", keep, *options])
        main()
        return page.read_text()

    return run


def test_a_stopped_run_of_the_benchmarks_resumes(run_manual):
    with pytest.raises(subprocess.CalledProcessError):
        run_manual(one="print('first')", two="1 / 0")
    page = run_manual(one="1 / 0", two="print('second')")
    assert re.findall("first|second|old", page) == ["first", "second"]


def test_each_table_names_its_machine_once(run_manual):
    page = run_manual(one="print('first')", two="print('second')")
    assert run_manual() == page
    page = run_manual("--only", "one", one="print('again')")
    assert re.findall("again|second|core(?=s? of)", page) == ["again", "core", "second", "core"]
