"""The command line. Each command's module has `configure`, which adds its arguments, and `run`."""

import argparse
import errno
import io
import os
import stat
import sys
import warnings
from collections.abc import Collection, Sequence
from typing import Any, NoReturn

from fastembed._version import __version__
from fastembed.cli import (
    _flags,
    align,
    analogy,
    bias,
    compare,
    convert,
    demo,
    embed,
    encode,
    evaluate,
    export,
    hypernyms,
    index,
    info,
    phrases,
    plot,
    poincare,
    predict,
    quantize,
    recommend,
    score,
    search,
    senses,
    similar,
    supervised,
    test,
    train,
)

_COMMANDS = (
    train,
    encode,
    similar,
    analogy,
    recommend,
    evaluate,
    convert,
    export,
    embed,
    index,
    search,
    phrases,
    senses,
    compare,
    align,
    hypernyms,
    poincare,
    bias,
    plot,
    supervised,
    test,
    predict,
    score,
    quantize,
    info,
    demo,
)
_LESS_MEMORY = "lower --vector-size", "lower --dim", "raise --min-count", "give --limit"
_USER_ERRORS = (OSError, EOFError, ValueError, TypeError, KeyError, RuntimeError, ImportError)


class _Parser(argparse.ArgumentParser):
    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Refuse a flag in the command that lacks it, since only that can tell what was meant."""
        options, unknown = super().parse_known_args(args, namespace)
        for flag in (each.partition("=")[0] for each in unknown if each.startswith("-")):
            if meant := _flags.meant_by(flag, self._option_string_actions):
                self.error(f"unrecognized argument {flag}; did you mean {meant}?")
        return options, unknown

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message} (see {self.prog} --help)\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    parser = _Parser(prog="fastembed", description="Train and query word vectors and classifiers.")
    parser.add_argument("--version", action="version", version=f"fastembed {__version__}")
    commands = parser.add_subparsers(
        title="commands", metavar="COMMAND", dest="command", required=True
    )
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2]
        aliases = getattr(module, "ALIASES", ())
        command = commands.add_parser(
            name, aliases=aliases, help=module.__doc__, description=module.__doc__
        )
        module.configure(command)
        command.set_defaults(run=module.run, flags=command._option_string_actions)
    _write_utf8()
    options = parser.parse_args(arguments)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            options.run(options)
        sys.stdout.flush()
    except KeyboardInterrupt as error:
        _report("error", str(error) or "interrupted")
        return 130
    except (*_USER_ERRORS, MemoryError) as error:
        if _is_broken_pipe(error):  # the reader, such as `head`, has had enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        _report("error", _flags.in_remedy(_explain(error, options.flags), options.flags))
        return 1
    return 0


def _write_utf8() -> None:
    """Windows would encode redirected output in a code page, which lacks most letters."""
    if sys.platform == "win32" and not os.environ.get("PYTHONIOENCODING"):
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):
                stream.reconfigure(encoding="utf-8", errors=stream.errors)


def _is_broken_pipe(error: BaseException) -> bool:
    if sys.platform == "win32" and isinstance(error, OSError) and error.filename is None:
        if error.errno == errno.EINVAL:  # which is how Windows reports one
            return stat.S_ISFIFO(os.fstat(1).st_mode)
    return isinstance(error, BrokenPipeError)


def _explain(error: BaseException, flags: Collection[str]) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        remedies = [x for x in _LESS_MEMORY if x.split()[1] in flags] or ["give it less data"]
        return f"out of memory ({error}); {', or '.join(remedies)}"
    return str(error.args[0] if isinstance(error, KeyError) else error)


def _report(level: str, message: object) -> None:
    print(f"fastembed: {level}:", *str(message).splitlines(), file=sys.stderr)


def _show_warning(message: Warning | str, *details: Any, **more: Any) -> None:
    _report("warning", message)
