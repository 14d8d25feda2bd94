"""Parse a corpus once, into a file that `train` and every model's corpus_file take."""

import argparse
import sys

from fastembed._files import is_compressed
from fastembed._spool import DEFAULT_MEMORY
from fastembed.cli import _outputs, _splitting, _texts, _vectors
from fastembed.text.encoded import EncodedCorpus


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", help=_texts.CORPUS_HELP)
    parser.add_argument("output")
    parser.add_argument("--workers", type=int, default=-1, help="threads (default: all cores)")
    _vectors.add_decoding(parser)
    _splitting.add_flags(parser)
    _texts.add_text_field(parser)
    _texts.add_budget(parser)


def run(options: argparse.Namespace) -> None:
    if is_compressed(options.output):
        raise ValueError(
            f"{options.output} would be compressed, but training maps it; drop the suffix"
        )
    # Blank lines stay, so that doc2vec's row i is still line i.
    reader = _texts.sentences(options.corpus, options, keep_empty=True)
    _outputs.check([options.output], _texts.inputs(options.corpus))
    limit = DEFAULT_MEMORY if options.memory_limit is None else options.memory_limit
    encoded = EncodedCorpus(reader, options.workers, memory_limit=limit, temp_dir=options.temp_dir)
    if not (words := len(encoded._corpus.ids)):
        raise ValueError(f"{options.corpus} is empty: it has no words to encode")
    vars(encoded)["text_splitting"] = _splitting.rule_of(options)  # for `train` to hand on
    with _outputs.rescuing(encoded.save, options.output, ".ids"):
        encoded.save(options.output)
    print(f"Encoded {words:,} words in {len(encoded):,} lines", file=sys.stderr)
