"""Regenerate every table and plot of the manual.

Each figure in docs/speed.md follows its command. This runs those commands, and puts what they print
in place of the old figures, with the date and the machine. Given --keep, a run that was stopped
goes on from the table that it was measuring, without timing a peer again.
"""

import argparse
import glob
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from string import Template

from _tables import machine, stamp

from fastembed.files.streams import open_to_write

ROOT = Path(__file__).resolve().parents[1]
PAGE, README = ROOT / "docs" / "speed.md", ROOT / "README.md"
BLOCK = re.compile(
    r"```sh\n(?P<command>python benchmarks/[^`]*?)\n```\n\n"
    r"<!-- (?P<name>[\w-]+) -->\n(?P<figures>.*?)<!-- end -->",
    re.S,
)
# Each of the README's tables: the blocks that it copies, and the first column that it leaves out.
HEADLINES = {"headline": (("words", "walks"), "Worst set"), "presets": (("presets",), "Rhymes, %")}
MINOR_ROWS = "Skip-gram, ", "CBOW, ", "PPMI-SVD"
TESTS = (
    "--pairs $DATA/ws353.txt $DATA/men.txt $DATA/simlex999.txt $DATA/rw.txt "
    "--analogies $DATA/google.txt"
)


def arguments_of(command: str, values: dict[str, str]) -> list[str]:
    words = shlex.split(command.replace("\\\n", " ").replace("$TESTS", TESTS))
    return [sys.executable, *(Template(word).substitute(values) for word in words[1:])]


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
    figures = {block["name"]: block["figures"] for block in BLOCK.finditer(page)}
    for name, (blocks, left_out) in HEADLINES.items():
        first, *others = (figures.get(x, "").partition("\n\n")[0].splitlines() for x in blocks)
        if not first:
            continue
        columns = first[0].partition(f" {left_out} |")[0].count("|")
        lines = first + [line for table in others for line in table[2:]]
        kept = (line for line in lines if not line.removeprefix("| ").startswith(MINOR_ROWS))
        table = "".join("|".join(line.split("|")[:columns]) + "|\n" for line in kept)
        place = f"(?<=<!-- {name} -->\n).*?(?=<!-- end -->)"
        readme = re.sub(place, table, readme, count=1, flags=re.S)
    return readme


def regenerate(name: str, values: dict[str, str], environment: dict[str, str]) -> None:
    def find(text: str) -> re.Match[str]:
        return next(block for block in BLOCK.finditer(text) if block["name"] == name)

    command = arguments_of(find(PAGE.read_text("utf-8"))["command"], values)
    printed = subprocess.check_output(command, cwd=ROOT, env=environment, encoding="utf-8")
    print(printed, flush=True)
    block = find(text := PAGE.read_text("utf-8"))
    figures = f"{printed}\n{stamp()}\n" if printed and machine() not in printed else printed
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


def what_is_missing(command: str, values: dict[str, str]) -> str | None:
    try:
        words = arguments_of(command, values)
    except KeyError as error:
        return f"--{error.args[0].lower()}"
    paths = (x for x in words if os.path.isabs(x) and not os.path.exists(x))
    return next((x for x in paths if not glob.glob(f"{glob.escape(x)}.*")), None)  # or a stem


if __name__ == "__main__":
    main()
