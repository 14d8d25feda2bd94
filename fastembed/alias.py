"""Answers ``import gensim`` and ``import fasttext``, for programs that you will not edit.

Put ``import fastembed.alias`` before anything imports them, or run
``python -m fastembed.alias script.py [arguments]`` or ``python -m fastembed.alias -m module``.
"""

import os
import runpy
import sys
from importlib import import_module

from fastembed.compat.alias import install


def _run(arguments: list[str]) -> None:
    is_module = arguments[:1] == ["-m"]
    if not arguments[is_module:] or arguments[is_module].startswith("-"):
        sys.exit("usage: python -m fastembed.alias (script.py | -m module) [arguments]")
    sys.argv = arguments[is_module:]
    if not (is_module or os.path.exists(sys.argv[0])):
        sys.exit(f"fastembed: error: {sys.argv[0]}: No such file or directory")
    if not is_module:
        sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    import_module("fastembed.alias")
    if is_module:
        runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _run(sys.argv[1:])
else:
    install()
