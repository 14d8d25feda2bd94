"""Reading and showing vectors in any format, for the commands."""

import argparse
import os
from contextlib import suppress
from typing import Any

from fastembed.cli._flags import positive
from fastembed.cli._outputs import FORMATS
from fastembed.files import streams
from fastembed.files.archives import open_member
from fastembed.formats import fasttext, native, word2vec
from fastembed.formats.keys import readable
from fastembed.formats.saveable import Saveable, read_contents
from fastembed.models.fasttext import load_facebook_vectors
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.subword import FastTextKeyedVectors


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
    add_decoding(parser, word2vec.USUAL_ERRORS)


def add_decoding(parser: argparse.ArgumentParser, errors: str = "strict") -> None:
    parser.add_argument("--encoding", default="utf-8", help="of the input (default: utf-8)")
    parser.add_argument("--unicode-errors", default=errors, help="strict, replace or ignore")


def input_format(options: argparse.Namespace) -> str:
    path = options.vectors
    if path == "-":
        raise ValueError("vectors cannot come from -; give /dev/stdin with --input-format")
    if streams.is_device(path):
        if not options.input_format or options.input_format == "native":
            raise ValueError(f"{path} can be read only once; give --input-format, or save it first")
    if options.input_format:
        return str(options.input_format)
    with open_member(path) as stream:
        opening = bytes(streams.read_up_to(stream, streams.BLOCK_BYTES))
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
        contents = read_contents(path, "r" if streams.is_plain_file(path) else None)
        for whole in (each for each in wholes if each._file_kind == contents.kind):
            if options.limit:
                raise ValueError(
                    f"--limit is for plain vectors, and {path} is a {contents.kind}; leave it out"
                )
            return whole._from_file(contents, path)
        wv = KeyedVectors._from_file(contents, path)
    if options.limit:
        first, caveat = slice(options.limit), wv._caveat
        attributes = {name: values[first] for name, values in wv.expandos.items()}
        wv._replace_all(wv.index_to_key[first], wv._input_rows[first], **attributes)
        wv._caveat = caveat
    return wv


def find_key(wv: KeyedVectors, word: str, expected: str = "in the vocabulary") -> Any:
    """Return the key that a typed word stands for, which may be an int or bytes."""
    word = wv._as_trained(word)
    forms: list[Any] = [word, os.fsencode(word)]
    with suppress(ValueError):
        forms.append(int(word))
    for form in forms:
        if wv._find_row(form) is not None:
            return form
    if isinstance(wv, FastTextKeyedVectors) and word in wv:
        return word
    hint = f"; try {word.lower()!r}" if word.lower() in wv else ""
    if len(words := wv._split_key(word)) > 1:
        hint = f": these vectors split it into {' '.join(words)!r}; ask for those words"
    raise KeyError(f"{word!r} is not {expected}{hint}")


def print_neighbours(neighbours: list[tuple[Any, float]]) -> None:
    for key, score in neighbours:
        print(f"{readable(key)}\t{score:.4f}")
