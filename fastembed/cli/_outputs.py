"""Writing the commands' results: checking first what can be checked, and losing no work."""

import argparse
import os
import secrets
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import combinations
from typing import Any

from fastembed.cli._kinds import kind_of
from fastembed.files import streams
from fastembed.formats import vector_tables, word2vec
from fastembed.formats.saveable import Saveable
from fastembed.models.fasttext import FastText, save_facebook_model
from fastembed.text.subwords import to_bytes
from fastembed.vectors.keyed import KeyedVectors

FORMATS = ("native", "binary", "text", "glove", "fasttext")
_FORMAT_OF_SUFFIX = {".bin": "binary", ".txt": "text", ".vec": "text", ".glove": "glove"}
_FORMAT_OF_SUFFIX |= {f".{layout}": layout for layout in vector_tables.LAYOUTS}
_FOREIGN_SUFFIXES = ".json .jsonl .npz .xlsx .xls .feather .arrow .h5 .hdf5 .safetensors .pt"
VECTORS, MODEL = ("vectors", "an array"), ("a model", "vectors", "an array")

# The kinds of file that an output may replace; or a test of the file; or None if any will do.
Kinds = tuple[str, ...] | Callable[[str], bool] | None


def add_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=(*FORMATS, *vector_tables.LAYOUTS),
        help="default: binary for .bin (fasttext from that model), text for .txt and .vec, what "
        "the suffix says for .glove, .csv, .tsv, .parquet and .npy, else native",
    )


def add_force(parser: argparse.ArgumentParser) -> None:
    text = "replace an output file, even if it holds another kind of data"
    parser.add_argument("--force", action="store_true", help=text)


def format_of(output: str, layout: str | None = None, has_subwords: bool = False) -> str:
    by_suffix = _FORMAT_OF_SUFFIX.get(suffix := streams.suffix_of(output), "native")
    if layout == "fasttext" and not has_subwords:
        raise ValueError("only a whole model from --model fasttext can be saved in that format")
    if not layout and suffix in _FOREIGN_SUFFIXES.split():
        raise ValueError(
            f"vectors cannot be written as {suffix}; end the name with .model or with one of "
            f"{', '.join(_FORMAT_OF_SUFFIX)}"
        )
    return layout or ("fasttext" if has_subwords and by_suffix == "binary" else by_suffix)


def check(
    options: argparse.Namespace,
    outputs: Iterable[tuple[str | None, Kinds]],
    inputs: Iterable[str | None],
) -> None:
    """Fail now, rather than after the work, if a result cannot or must not go to its place."""
    named = [(path, kinds) for path, kinds in outputs if path is not None]
    for path, kinds in named[:]:
        if kinds in (VECTORS, MODEL) and streams.suffix_of(path) == ".npy":
            named.append((_keys_path(path), lambda _, array=path: kind_of(array) == "an array"))  # type: ignore[misc]
    written, read = [path for path, _ in named], list(filter(None, inputs))
    for output, kinds in named:
        refuse_dash(output)
        streams.check_writable(output)
        if any(_is_same(output, path) for path in read):
            raise ValueError(f"the output {output} is also the input; choose another name")
        is_own_format = isinstance(kinds, tuple) and "vectors" not in kinds
        if is_own_format and (suffix := streams.suffix_of(output))[1:] in vector_tables.LAYOUTS:
            raise ValueError(f"{output} would be no {suffix} file; give it another suffix")
        check_replaceable(options, output, kinds)
    for first, second in combinations(written, 2):
        if _is_same(first, second):
            raise ValueError(f"{second} would be written twice; give each file a name of its own")


def check_replaceable(options: argparse.Namespace, output: str, kinds: Kinds) -> None:
    if options.force or kinds is None or (found := kind_of(output)) is None:
        return
    if not (kinds(output) if callable(kinds) else found in kinds):
        held = found if found[0].islower() else f"a saved {found}"
        raise FileExistsError(
            f"{output} exists, and holds {held}; name another output, or add --force to replace it"
        )


def refuse_dash(output: str) -> None:
    if output == "-":
        raise ValueError("an output cannot be -; name a file, or /dev/stdout for standard output")


def _is_same(first: str, second: str) -> bool:
    if streams.is_device(first) and not os.path.isfile(first):  # such as /dev/null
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
    elif layout in vector_tables.LAYOUTS:
        wv._check_trained()
        vector_tables.write(output, layout, wv.index_to_key, wv.vectors)
        if layout == "npy" and not streams.is_device(output):
            _write_keys(wv.index_to_key, _keys_path(output))
    else:
        wv.save_word2vec_format(output, binary=layout == "binary", write_header=layout != "glove")


def _keys_path(array: str) -> str:
    end = array.lower().rfind(".npy")
    return (array if end < 0 else array[:end]) + ".keys.txt"


def _write_keys(keys: list[Any], path: str) -> None:
    with streams.open_to_write(path) as stream:
        stream.writelines(to_bytes(key).replace(b"\n", b"\\n") + b"\n" for key in keys)
    print(f"The rows' keys are the lines of {path}", file=sys.stderr)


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
