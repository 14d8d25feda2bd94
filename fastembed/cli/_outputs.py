"""Writing the commands' results: checking first what can be checked, and losing no work."""

import argparse
import os
import secrets
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import combinations
from typing import Any

from fastembed.files import streams
from fastembed.formats import word2vec
from fastembed.formats.saveable import Saveable
from fastembed.models.fasttext import FastText, save_facebook_model
from fastembed.vectors.keyed import KeyedVectors

FORMATS = ("native", "binary", "text", "glove", "fasttext")
_FORMAT_OF_SUFFIX = {".bin": "binary", ".txt": "text", ".vec": "text", ".glove": "glove"}


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=FORMATS,
        help="default: binary for .bin (fasttext from that model), text for .txt and .vec, "
        "glove for .glove, else native",
    )


def format_of(output: str, layout: str | None = None, has_subwords: bool = False) -> str:
    by_suffix = _FORMAT_OF_SUFFIX.get(streams.suffix_of(output), "native")
    if layout == "fasttext" and not has_subwords:
        raise ValueError("only a whole model from --model fasttext can be saved in that format")
    return layout or ("fasttext" if has_subwords and by_suffix == "binary" else by_suffix)


def check(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Fail now, rather than after the work, if a result cannot or must not go to its place."""
    written, read = [x for x in outputs if x is not None], list(filter(None, inputs))
    for output in written:
        refuse_dash(output)
        streams.check_writable(output)
        if any(_is_same(output, path) for path in read):
            raise ValueError(f"the output {output} is also the input; choose another name")
    for first, second in combinations(written, 2):
        if _is_same(first, second):
            raise ValueError(f"{second} would be written twice; give each file a name of its own")


def refuse_dash(output: str) -> None:
    if output == "-":
        raise ValueError("an output cannot be -; name a file, or /dev/stdout for standard output")


def _is_same(first: str, second: str) -> bool:
    if streams.is_device(first):  # such as /dev/null
        return False
    paths = streams.local_path(first), streams.local_path(second)
    with suppress(OSError):
        return os.path.samefile(*paths)
    return os.path.realpath(paths[0]) == os.path.realpath(paths[1])


def check_keys(keys: Iterable[Any], layout: str) -> None:
    """Fail now if the format cannot hold one of these keys."""
    if layout in ("binary", "text", "glove"):
        try:
            word2vec.encode_keys(list(keys), "", layout == "binary")
        except ValueError as error:
            raise ValueError(f"{error}; an output named NAME.model holds any key") from None


def write(whole: Saveable, wv: KeyedVectors, output: str, layout: str) -> None:
    """Write `whole` if the format holds a model, or else its vectors."""
    if layout == "native":
        whole.save(output)
    elif layout == "fasttext" and isinstance(whole, FastText):
        save_facebook_model(whole, output)
    else:
        wv.save_word2vec_format(output, binary=layout == "binary", write_header=layout != "glove")


def keep(whole: Saveable, wv: KeyedVectors, output: str, layout: str) -> None:
    """Write what took work to make: if that fails, it is saved elsewhere."""
    with rescuing(whole.save, output):
        write(whole, wv, output, layout)


@contextmanager
def rescuing(save: Callable[[str], object], output: str, suffix: str = ".model") -> Iterator[None]:
    """If the block cannot write `output`, `save` to the first folder that works, and say where."""
    try:
        yield
    except Exception as error:  # a cloud's client raises errors of its own
        if path := _rescue(save, output, suffix):
            raise RuntimeError(
                f"cannot write {output} ({error}); the work is saved as {path} instead"
            ) from error
        raise


@contextmanager
def rescuing_models(output: str) -> Iterator[None]:
    """If training fails in a checkpoint or in refining, save the model that its error holds."""
    try:
        yield
    except Exception as error:
        model = getattr(error, "model", None)
        if path := model and _rescue(getattr(model, "save_model", None) or model.save, output):
            cause = str(error).partition(";")[0]
            raise RuntimeError(f"{cause}; the model so far is saved as {path}") from error
        raise


def _rescue(save: Callable[[str], object], output: str, suffix: str = ".model") -> str | None:
    name = f"fastembed-rescued-{secrets.token_hex(4)}{suffix}"
    for folder in _spare_folders(output):
        with suppress(OSError):
            save(path := os.path.abspath(os.path.join(folder, name)))
            return path
    return None


def _spare_folders(output: str) -> Iterator[str]:
    if streams.is_local(output) and not streams.is_device(output):
        yield os.path.dirname(streams.local_path(output))
    yield os.curdir
    yield tempfile.gettempdir()
