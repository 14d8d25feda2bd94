"""Show the version and SIMD level, and describe a file."""

import argparse

from fastembed._base.threads import thread_count
from fastembed._native.simd import simd_level, supported_levels
from fastembed._version import __version__
from fastembed.cli import _vectors
from fastembed.files.streams import is_plain_file
from fastembed.formats import fasttext, native
from fastembed.formats.keys import readable
from fastembed.formats.saveable import WrongKindError


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser, optional=True)


def run(options: argparse.Namespace) -> None:
    facts: dict[str, object] = {
        "version": __version__,
        "SIMD level": simd_level(),
        "supported levels": ", ".join(supported_levels()),
        "cores": thread_count(-1),
    }
    if (path := options.vectors) and _vectors.input_format(options) == "fasttext":
        file = fasttext.read(path, maps=True)
        facts |= {"format": "fasttext", "keys": len(file.words), "labels": len(file.lexicon.labels)}
        facts |= {"quantised": isinstance(file.words, fasttext.Quantized), **vars(file.header)}
        facts |= file.notes
    elif path:
        facts["format"] = layout = _vectors.input_format(options)
        try:
            wv = _vectors.load(options)
            facts |= {"keys": len(wv), "vector_size": wv.vector_size, "dtype": wv.vectors.dtype}
        except WrongKindError:  # such as an index or a classifier, which has no word vectors
            if layout != "native":
                raise
        if layout == "native":
            contents = native.load(path, "r" if is_plain_file(path) else None)
            facts |= {"kind": contents.kind, **contents.settings.get("arguments", {})}
            if "dv.vectors" in contents.arrays:
                facts["documents"] = len(contents.arrays["dv.vectors"])
    for name, value in facts.items():
        print(f"{readable(name)}: {readable(value)}")
