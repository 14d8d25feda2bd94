"""Reading, writing and showing vectors in any format, for the commands."""

import argparse
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from fastembed import _files
from fastembed.formats import native, word2vec
from fastembed.formats.saveable import Saveable
from fastembed.vectors.keyed import KeyedVectors

FORMATS = ("native", "binary", "text", "glove")
_FORMAT_OF_SUFFIX = {".bin": "binary", ".txt": "text", ".vec": "text", ".glove": "glove"}


def add_input(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "vectors", nargs="?" if optional else None, help="a native, word2vec or GloVe file"
    )
    parser.add_argument("--input-format", choices=FORMATS, help="default: from the contents")
    parser.add_argument("--limit", type=positive, help="use only this many of the first vectors")
    add_decoding(parser)


def add_decoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of the input (default: utf-8)")
    parser.add_argument("--unicode-errors", default="strict", help="strict, replace or ignore")


def add_output_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=FORMATS,
        help="default: binary for .bin, text for .txt and .vec, glove for .glove, else native",
    )


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number above 0, not {text!r}")
    return int(text)


def input_format(options: argparse.Namespace) -> str:
    path = options.vectors
    if _files.is_device(path):
        if not options.input_format or options.input_format == "native":
            raise ValueError(f"{path} can be read only once; give --input-format, or save it first")
    if options.input_format:
        return str(options.input_format)
    with _files.open_to_read_bytes(path) as stream:
        opening = bytes(_files.read_up_to(stream, _files.BLOCK_BYTES))
    if native.is_native(opening):
        return "native"
    native.refuse_pickle(opening, path)
    if " \n".encode(options.encoding)[-2:] != b" \n":  # UTF-16 and the like
        opening = opening.decode(options.encoding, "replace").encode()
    return word2vec.guess_layout(opening)


def load(options: argparse.Namespace) -> KeyedVectors:
    layout, path = input_format(options), options.vectors
    if layout != "native":
        return KeyedVectors.load_word2vec_format(
            path,
            binary=layout == "binary",
            no_header=layout == "glove",
            encoding=options.encoding,
            unicode_errors=options.unicode_errors,
            limit=options.limit,
        )
    wv = KeyedVectors.load(path, mmap="r" if _files.is_plain_file(path) else None)
    if options.limit:
        first = slice(options.limit)
        attributes = {name: values[first] for name, values in wv.expandos.items()}
        wv._replace_all(wv.index_to_key[first], wv.vectors[first], **attributes)
    return wv


def check_output(output: str, inputs: Iterable[str]) -> None:
    """Fail now, rather than after the work, if the result cannot or must not go there."""
    _files.check_writable(output)
    for path in inputs:
        with suppress(OSError):
            if os.path.samefile(_files.local_path(path), _files.local_path(output)):
                raise ValueError(f"the output {output} is also the input; choose another name")


def save(whole: Saveable, wv: KeyedVectors, output: str, layout: str | None) -> None:
    """Write `whole` if the format is native, or else its vectors."""
    stem = os.path.splitext(output)[0] if _files.is_compressed(output) else output
    layout = layout or _FORMAT_OF_SUFFIX.get(os.path.splitext(stem)[1].lower(), "native")
    if layout == "native":
        whole.save(output)
    else:
        wv.save_word2vec_format(output, binary=layout == "binary", write_header=layout != "glove")


def find_key(wv: KeyedVectors, word: str) -> Any:
    """Return the key that a typed word stands for, which may be an int or bytes."""
    forms: list[Any] = [word, os.fsencode(word)]
    with suppress(ValueError):
        forms.append(int(word))
    for form in forms:
        if wv._find(form) is not None:
            return form
    hint = f"; try {word.lower()!r}" if word.lower() in wv else ""
    raise KeyError(f"{word!r} is not in the vocabulary{hint}")


def shown(key: Any) -> str:
    """Escape what would break a table or drive a terminal."""
    return str(key) if str(key).isprintable() else repr(key)


def print_neighbours(neighbours: list[tuple[Any, float]]) -> None:
    for key, score in neighbours:
        print(f"{shown(key)}\t{score:.4f}")
