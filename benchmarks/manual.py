"""Regenerate every table and plot of the manual.

Each figure in docs/speed.md follows its command. This runs those commands, and puts what they print
in place of the old figures. With every peer it takes about three hours. Given --keep, a run
that was stopped goes on from the table that it was measuring, without timing a peer again.
"""

import argparse
import datetime
import json
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

from fastembed import simd_level
from fastembed.files.streams import open_to_write

ROOT = Path(__file__).resolve().parents[1]
PAGE, README = ROOT / "docs" / "speed.md", ROOT / "README.md"
BLOCK = re.compile(
    r"```sh\n(?P<command>python benchmarks/[^`]*?)\n```\n\n"
    r"<!-- (?P<name>[\w-]+) -->\n(?P<figures>.*?)<!-- end -->",
    re.S,
)
HEADLINE = re.compile(r"(?<=<!-- headline -->\n).*?(?=<!-- end -->)", re.S)
PRESETS = re.compile(r"(?<=<!-- presets -->\n).*?(?=<!-- end -->)", re.S)
MACHINE = re.compile(r"(?<=<!-- machine -->\n).*?(?=<!-- end -->)", re.S)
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


def machine() -> str:
    described = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    named = re.search(r"model name\s*: (.*)", described)
    cpu = named[1] if named else platform.processor()
    return f"{os.cpu_count()} cores of {cpu}, {simd_level()}"


class Sitting:
    """The tables that are finished, each with its command, and the machine that measured them."""

    def __init__(self, folder: str) -> None:
        self._path = Path(folder, "sitting.json")
        self._state = {"machine": machine(), "finished": {}}
        if self._path.exists():
            self._state = json.loads(self._path.read_text("utf-8"))
        if self._state["machine"] != machine():
            sys.exit(f"{folder} has runs from {self._state['machine']}; give --keep a new folder")

    def has(self, name: str, command: str) -> bool:
        return self._state["finished"].get(name) == command

    def add(self, name: str, command: str) -> None:
        self._state["finished"][name] = command
        self._path.parent.mkdir(parents=True, exist_ok=True)
        rewrite(self._path, json.dumps(self._state))


def rewrite(path: Path, text: str) -> None:
    with open_to_write(path) as file:  # atomically, since a long run is often stopped
        file.write(text.encode())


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


def with_machine_named_once(page: str) -> str:
    """Replace this machine's line under each table by one line at the top of the page."""
    stamp = re.compile(rf"\n\*([\d-]+), {re.escape(machine())}\.\*\n")
    if not (dates := stamp.findall(page)):
        return page
    line = f"*Measured in one sitting that ended on {max(dates)}, on {machine()}.*\n"
    return MACHINE.sub(lambda _: line, stamp.sub("", page), count=1)


def regenerate(name: str, values: dict[str, str], environment: dict[str, str]) -> None:
    def find(text: str) -> re.Match[str]:
        return next(block for block in BLOCK.finditer(text) if block["name"] == name)

    command = arguments_of(find(PAGE.read_text("utf-8"))["command"], values)
    printed = subprocess.check_output(command, cwd=ROOT, env=environment, encoding="utf-8")
    print(printed, flush=True)
    block = find(text := PAGE.read_text("utf-8"))
    figures = f"{printed}\n*{datetime.date.today()}, {machine()}.*\n" if printed else ""
    text = text[: block.start("figures")] + figures + text[block.end("figures") :]
    rewrite(PAGE, text)
    rewrite(README, with_headline(README.read_text("utf-8"), text))


def main() -> None:
    blocks = {x["name"]: x for x in BLOCK.finditer(PAGE.read_text("utf-8"))}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="the folder with the corpora and test sets")
    parser.add_argument("--stanford", help="the folder with GloVe's built programs")
    parser.add_argument("--fasttext", help="a Python that can import the original fasttext")
    parser.add_argument("--keep", help="a folder for this sitting's runs, so that it can resume")
    parser.add_argument("--only", nargs="+", choices=blocks, help="measure these, even if finished")
    options = parser.parse_args()
    given = {k: getattr(options, k) for k in ("data", "stanford", "fasttext", "keep")}
    values = {name.upper(): os.path.abspath(path) for name, path in given.items() if path}
    with tempfile.TemporaryDirectory() as scratch:
        sitting = Sitting(keep := values.get("KEEP", scratch))
        names = options.only or [x for x in blocks if not sitting.has(x, blocks[x]["command"])]
        for name in names:  # now, rather than an hour into the runs
            if fault := what_is_missing(blocks[name]["command"], values):
                parser.error(f"{name} needs {fault}; give it, or choose tables with --only")
        for name in names:
            regenerate(name, values, os.environ | {"KEEP": keep})
            sitting.add(name, blocks[name]["command"])
    if not options.only:
        rewrite(PAGE, with_machine_named_once(PAGE.read_text("utf-8")))


def what_is_missing(command: str, values: dict[str, str]) -> str | None:
    try:
        words = arguments_of(command, values)
    except KeyError as error:
        return f"--{error.args[0].lower()}"
    return next((x for x in words if os.path.isabs(x) and not os.path.exists(x)), None)


if __name__ == "__main__":
    main()
