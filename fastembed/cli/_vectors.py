"""Reading, writing and showing vectors in any format, for the commands."""

import argparse
import os
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from fastembed import _files
from fastembed.formats import fasttext, native, word2vec
from fastembed.formats.saveable import Saveable, read_contents
from fastembed.models.fasttext import FastText, load_facebook_vectors, save_facebook_model
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.subword import FastTextKeyedVectors

FORMATS = ("native", "binary", "text", "glove", "fasttext")
_FORMAT_OF_SUFFIX = {".bin": "binary", ".txt": "text", ".vec": "text", ".glove": "glove"}


def add_input(parser: argparse.ArgumentParser, optional: bool = False) -> None:
    parser.add_argument(
        "vectors",
        nargs="?" if optional else None,
        help="a native, gensim, word2vec, GloVe or fastText file",
    )
    parser.add_argument(
        "--input-format", choices=(*FORMATS, "gensim"), help="default: from the contents"
    )
    parser.add_argument("--limit", type=positive, help="use only this many of the first vectors")
    add_decoding(parser)


def add_decoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", default="utf-8", help="of the input (default: utf-8)")
    parser.add_argument("--unicode-errors", default="strict", help="strict, replace or ignore")


def add_output_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=FORMATS,
        help="default: binary for .bin (fasttext from that model), text for .txt and .vec, "
        "glove for .glove, else native",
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
    if fasttext.is_fasttext(opening):
        return "fasttext"
    if native.is_pickle(opening):
        return "gensim"
    if " \n".encode(options.encoding)[-2:] != b" \n":  # UTF-16 and the like
        opening = opening.decode(options.encoding, "replace").encode()
    return word2vec.guess_layout(opening)


def load(options: argparse.Namespace, *wholes: type[Saveable]) -> Any:
    """Return the file's model if it is of one of these kinds, or else its vectors."""
    layout, path = input_format(options), options.vectors
    if layout not in ("native", "gensim", "fasttext"):
        return KeyedVectors.load_word2vec_format(
            path,
            binary=layout == "binary",
            no_header=layout == "glove",
            encoding=options.encoding,
            unicode_errors=options.unicode_errors,
            limit=options.limit,
        )
    if layout == "fasttext":
        wv: KeyedVectors = load_facebook_vectors(path, options.encoding)
    else:
        contents = read_contents(path, "r" if _files.is_plain_file(path) else None)
        for whole in (each for each in wholes if each.file_kind == contents.kind):
            if options.limit:
                raise ValueError(
                    f"--limit is for plain vectors, and {path} is a {whole.file_kind}; leave it out"
                )
            return whole._from_file(contents, path)
        wv = KeyedVectors._from_file(contents, path)
    if options.limit:
        first = slice(options.limit)
        attributes = {name: values[first] for name, values in wv.expandos.items()}
        wv.replace_all(wv.index_to_key[first], wv.input_rows[first], **attributes)
    return wv


def check_output(output: str, inputs: Iterable[str]) -> None:
    """Fail now, rather than after the work, if the result cannot or must not go there."""
    _files.check_writable(output)
    for path in inputs:
        with suppress(OSError):
            if os.path.samefile(_files.local_path(path), _files.local_path(output)):
                raise ValueError(f"the output {output} is also the input; choose another name")


def output_format(output: str, layout: str | None, has_subwords: bool = False) -> str:
    by_suffix = _FORMAT_OF_SUFFIX.get(_files.suffix_of(output), "native")
    if layout == "fasttext" and not has_subwords:
        raise ValueError("only a whole model from --model fasttext can be saved in that format")
    return layout or ("fasttext" if has_subwords and by_suffix == "binary" else by_suffix)


def save(whole: Saveable, wv: KeyedVectors, output: str, layout: str) -> None:
    """Write `whole` if the format holds a model, or else its vectors."""
    if layout == "native":
        whole.save(output)
    elif layout == "fasttext" and isinstance(whole, FastText):
        save_facebook_model(whole, output)
    else:
        wv.save_word2vec_format(output, binary=layout == "binary", write_header=layout != "glove")


def find_key(wv: KeyedVectors, word: str, expected: str = "in the vocabulary") -> Any:
    """Return the key that a typed word stands for, which may be an int or bytes."""
    forms: list[Any] = [word, os.fsencode(word)]
    with suppress(ValueError):
        forms.append(int(word))
    for form in forms:
        if wv.find_row(form) is not None:
            return form
    if isinstance(wv, FastTextKeyedVectors) and word in wv:
        return word
    hint = f"; try {word.lower()!r}" if word.lower() in wv else ""
    raise KeyError(f"{word!r} is not {expected}{hint}")


def shown(key: Any) -> str:
    """Escape what would break a table or drive a terminal."""
    return str(key) if str(key).isprintable() else repr(key)


def print_neighbours(neighbours: list[tuple[Any, float]]) -> None:
    for key, score in neighbours:
        print(f"{shown(key)}\t{score:.4f}")
