"""Write a file's vectors in another format."""

import argparse
import sys
from typing import Any

from fastembed.cli import _outputs, _vectors
from fastembed.models.doc2vec import Doc2Vec
from fastembed.models.fasttext import FastText, load_facebook_model
from fastembed.vectors import loading


def configure(parser: argparse.ArgumentParser) -> None:
    _vectors.add_input(parser)
    parser.add_argument("output")
    _outputs.add_format(parser)
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    path, source = options.vectors, _vectors.input_format(options)
    saved = loading.saved_contents(path) if source in loading.SAVED_OBJECTS else None
    kind = saved.kind if saved else None
    is_fasttext = (source == "fasttext" or kind == FastText._file_kind) and not options.limit
    layout = _outputs.format_of(options.output, options.format, is_fasttext)
    kinds = _outputs.MODEL if layout == "fasttext" else _outputs.VECTORS
    _outputs.check(options, [(options.output, kinds)], [path])
    if layout == "fasttext":
        model = FastText._from_file(saved, path) if saved else load_facebook_model(path)
        if model.wv.bucket or options.format:
            return _outputs.write(model, model.wv, options.output, layout)
        layout = "binary"
    wv = _vectors.from_contents(saved, options) if saved else _vectors.load(options)
    if getattr(wv, "bucket", 0) and layout == "binary" and not options.format:
        raise ValueError(
            "only a whole model keeps its subwords in a .bin; name the output NAME.model to keep "
            "them, or add --format binary to drop them"
        )
    _outputs.write(wv, wv, options.output, layout)
    if dropped := _dropped(wv, kind or source, layout):
        print(f"Note: {options.output} lacks {', and '.join(dropped)}.", file=sys.stderr)


def _dropped(wv: Any, kind: str, layout: str) -> list[str]:
    is_model = kind == "fasttext" or (kind[0].isupper() and not kind.endswith("KeyedVectors"))
    parts = {
        "the subwords, which give unseen words a vector": getattr(wv, "bucket", 0)
        and layout != "native",
        "the documents' vectors": kind == Doc2Vec._file_kind,
        "the rule that splits texts": wv._splitter is not None and layout != "native",
        "the rest of the model, which further training needs": is_model,
    }
    return [part for part, is_dropped in parts.items() if is_dropped]
