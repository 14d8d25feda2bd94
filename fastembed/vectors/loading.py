"""Vectors from any source: an object in memory, or a file of any format that we read."""

from typing import Any

import numpy as np

from fastembed._base import checks
from fastembed._base.arrays import first_non_finite_row
from fastembed.files import streams
from fastembed.files.archives import open_member
from fastembed.files.folders import existing
from fastembed.files.lines import Decoding
from fastembed.files.streams import File, name_of
from fastembed.formats import fasttext, native, vector_tables, word2vec
from fastembed.formats.native import Contents
from fastembed.formats.saveable import read_contents
from fastembed.vectors.buckets import Buckets
from fastembed.vectors.coverage import vectors_of
from fastembed.vectors.keyed import KeyedVectors
from fastembed.vectors.subword import FastTextKeyedVectors

SAVED_OBJECTS = ("native", "gensim")  # the layouts that may hold a whole model


def layout_of(path: File, encoding: str = "utf-8") -> str:
    """Tell a file's format by its first block. The file must be one that can be read again."""
    with open_member(path) as stream:
        opening = bytes(streams.read_up_to(stream, streams.BLOCK_BYTES))
    if native.is_native(opening):
        return "native"
    if fasttext.is_fasttext(opening):
        return "fasttext"
    if vector_tables.is_table(opening) or opening.startswith(b"PAR1"):
        return "table"
    if native.is_pickle(opening):
        return "gensim"
    if " \n".encode(encoding)[-2:] != b" \n":  # UTF-16 and the like
        opening = opening.decode(encoding, "replace").encode()
    return word2vec.guess_layout(opening)


def saved_contents(path: File) -> Contents:
    """Mapped, for a command that soon ends."""
    return read_contents(path, "r" if streams.is_plain_file(path) else None)


def read_vectors(
    path: File,
    layout: str,
    encoding: str = "utf-8",
    errors: str = word2vec.USUAL_ERRORS,
    limit: int | None = None,
    maps: bool = False,
) -> KeyedVectors:
    if layout in SAVED_OBJECTS:
        return first_of(KeyedVectors.load(path), limit)
    if layout == "fasttext":
        return first_of(vectors_in(read_unsupervised(path, encoding, maps), encoding), limit)
    if layout == "table":
        keys, rows = vector_tables.read(path, Decoding(encoding, errors))
        (wv := KeyedVectors(rows.shape[1])).add_vectors(keys, rows)
        return first_of(wv, limit)
    return KeyedVectors.load_word2vec_format(
        path,
        binary=layout == "binary",
        no_header=layout == "glove",
        encoding=encoding,
        unicode_errors=errors,
        limit=limit,
    )


def first_of(wv: KeyedVectors, limit: int | None) -> KeyedVectors:
    """Cut vectors down, in place."""
    if limit:
        first, caveat = slice(limit), wv._caveat
        attributes = {name: values[first] for name, values in wv.expandos.items()}
        wv._replace_all(wv.index_to_key[first], wv._input_rows[first], **attributes)
        wv._caveat = caveat
    return wv


def pretrained_vectors(
    source: Any, size: int | None = None, errors: str = word2vec.USUAL_ERRORS
) -> KeyedVectors:
    """Return the vectors that a user gave to start from. They must not be written to."""
    if streams.is_path(source):
        path = existing(source)
        # A pipe can be read only once, and fastText's own programs take text with a header.
        layout = "text" if streams.is_device(path) else layout_of(path)
        source = read_vectors(path, layout, errors=errors)
    elif hasattr(source, "read"):
        source = read_vectors(source, "text", errors=errors)
    elif network := getattr(source, "_network", None):  # a model of `fastembed.fasttext`
        _check_unsupervised(
            header := network.settings.header, network.words, "the pretrained model"
        )
        source = _subword_vectors(header, network.lexicon, network.words, network.buckets, "utf-8")
    elif not isinstance(getattr(source, "wv", source), KeyedVectors):
        raise TypeError(
            "the pretrained vectors must be a path, or vectors or a model of fastembed, not "
            f"{type(source).__module__}.{type(source).__name__}; save them, and give the path"
        )
    if size not in (None, (wv := vectors_of(source)).vector_size):
        raise ValueError(
            f"the pretrained vectors have {wv.vector_size} values each, which does not fit "
            f"vector_size {size}; give vector_size={wv.vector_size}"
        )
    if not len(wv):
        raise ValueError(
            "the pretrained vectors are empty, so no word of the vocabulary can start from them; "
            "give ones that were trained"
        )
    if (row := first_non_finite_row(wv.vectors)) is not None:
        raise ValueError(
            f"the pretrained vector of {wv._key_at(row)!r} is not finite; correct or remove it"
        )
    return wv


def known_counts(wv: KeyedVectors) -> np.ndarray | None:
    """Return the keys' counts, unless they are the ranks that stand in for them in a .vec file."""
    counts = wv.expandos.get("count")
    if counts is None or counts.dtype.kind not in "iuf" or (np.diff(counts) == -1).all():
        return None
    return counts


def read_unsupervised(path: File, encoding: str, maps: bool = False) -> fasttext.ModelFile:
    checks.codec(encoding, "strict")
    file = fasttext.read(path, maps)
    _check_unsupervised(file.header, file.words, name_of(path))
    return file


def vectors_in(file: fasttext.ModelFile, encoding: str) -> FastTextKeyedVectors:
    buckets = Buckets(file.header.bucket, file.ngrams)
    return _subword_vectors(file.header, file.lexicon, file.words, buckets, encoding)


def _check_unsupervised(header: fasttext.Header, words: fasttext.Matrix, name: str) -> None:
    if header.model == "supervised" or isinstance(words, fasttext.Quantized):
        raise NotImplementedError(
            f"{name} is a supervised fastText model; use fastembed.fasttext.load_model"
        )


def _subword_vectors(
    header: fasttext.Header,
    lexicon: fasttext.Lexicon,
    words: fasttext.Matrix,
    buckets: Buckets,
    encoding: str,
) -> FastTextKeyedVectors:
    assert isinstance(words, np.ndarray)
    wv = FastTextKeyedVectors(header.dim, header.minn, header.maxn, buckets.count)
    keys = [word.decode(encoding, "surrogateescape") for word in lexicon.words]
    wv._replace_all(keys, words, count=lexicon.word_counts)
    wv._buckets, wv._word_encoding = buckets, encoding
    return wv
