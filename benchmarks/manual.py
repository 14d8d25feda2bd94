"""Regenerate every table and plot of the manual.

Each figure in docs/speed.md follows its command. This runs those commands, and puts what they print
in place of the old figures. With every peer it takes about three hours.
"""

import argparse
import datetime
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

ROOT = Path(__file__).resolve().parents[1]
BLOCK = re.compile(
    r"```sh\n(?P<command>python benchmarks/[^`]*?)\n```\n\n"
    r"<!-- (?P<name>[\w-]+) -->\n(?P<figures>.*?)<!-- end -->",
    re.S,
)
HEADLINE = re.compile(r"(?<=<!-- headline -->\n).*?(?=<!-- end -->)", re.S)
PRESETS = re.compile(r"(?<=<!-- presets -->\n).*?(?=<!-- end -->)", re.S)
HEADLINE_BLOCKS = ("words", "glove", "walks")
HEADLINE_ROWS = ("Skip-gram", "CBOW", "fastText skip-gram", "GloVe, against Stanford")
HEADLINE_ROWS += ("Skip-gram on walks",)
TESTS = (
    "--pairs $DATA/ws353.txt $DATA/men.txt $DATA/simlex999.txt $DATA/rw.txt "
    "--analogies $DATA/google.txt"
)


def arguments_of(command: str, values: dict[str, str]) -> list[str]:
    words = shlex.split(command.replace("\\\n", " ").replace("$TESTS", TESTS))
    return [sys.executable, *(Template(word).substitute(values) for word in words[1:])]


def stamp() -> str:
    from fastembed import simd_level

    described = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    named = re.search(r"model name\s*: (.*)", described)
    cpu = named[1] if named else platform.processor()
    return f"*{datetime.date.today()}, {os.cpu_count()} cores of {cpu}, {simd_level()}.*"


def with_headline(readme: str, page: str) -> str:
    """Copy the chief rows and columns of the presets' and the word models' tables."""

    def rows_of(*blocks: str) -> list[list[str]]:
        figures = "".join(x["figures"] for x in BLOCK.finditer(page) if x["name"] in blocks)
        return [line.split("|")[1:-1] for line in figures.splitlines() if line.startswith("|")]

    def table(rows: list[list[str]], *columns: int) -> str:
        return "".join(f"|{'|'.join(row[at] for at in columns)}|\n" for row in rows)

    rows = rows_of(*HEADLINE_BLOCKS)
    chosen = rows[:2] + [row for row in rows if row[0].strip() in HEADLINE_ROWS]
    readme = HEADLINE.sub(lambda _: table(chosen, *range(6)), readme, count=1)
    return PRESETS.sub(lambda _: table(rows_of("presets")[:6], 1, 2, 4, 5), readme, count=1)


def regenerate(name: str, values: dict[str, str], environment: dict[str, str]) -> None:
    page, readme = ROOT / "docs" / "speed.md", ROOT / "README.md"

    def find(text: str) -> re.Match[str]:
        return next(block for block in BLOCK.finditer(text) if block["name"] == name)

    command = arguments_of(find(page.read_text("utf-8"))["command"], values)
    printed = subprocess.check_output(command, cwd=ROOT, env=environment, encoding="utf-8")
    print(printed, flush=True)
    block = find(text := page.read_text("utf-8"))
    figures = f"{printed}\n{stamp()}\n" if printed else ""
    text = text[: block.start("figures")] + figures + text[block.end("figures") :]
    page.write_text(text, "utf-8")
    readme.write_text(with_headline(readme.read_text("utf-8"), text), "utf-8")


def main() -> None:
    blocks = {x["name"]: x for x in BLOCK.finditer((ROOT / "docs" / "speed.md").read_text("utf-8"))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with the corpora and test sets")
    parser.add_argument("--stanford", help="the folder with GloVe's built programs")
    parser.add_argument("--fasttext", help="a Python that can import the original fasttext")
    parser.add_argument("--keep", help="a folder that keeps the peers' runs; new for each sitting")
    parser.add_argument("--only", nargs="+", choices=blocks, default=list(blocks))
    options = parser.parse_args()
    given = {k: getattr(options, k) for k in ("data", "stanford", "fasttext", "keep")}
    values = {name.upper(): os.path.abspath(path) for name, path in given.items() if path}
    for name in options.only:  # now, rather than an hour into the runs
        try:
            words = arguments_of(blocks[name]["command"], values)
        except KeyError as error:
            parser.error(f"{name} needs --{error.args[0].lower()}; give it, or choose with --only")
        for path in (x for x in words if os.path.isabs(x) and not os.path.exists(x)):
            parser.error(f"{name} needs {path}, which is missing")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.only:
            regenerate(name, values, os.environ | {"KEEP": values.get("KEEP", scratch)})


if __name__ == "__main__":
    main()
