"""Parse a corpus once, into a file that `train` and every model's corpus_file take."""

import argparse
import sys

from fastembed.cli import _flags, _outputs, _texts
from fastembed.corpus.readers import EncodedCorpus
from fastembed.files.streams import is_compressed


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("corpus", help=_texts.CORPUS_HELP)
    parser.add_argument("output")
    parser.add_argument("--workers", type=int, default=-1, help="threads (default: all cores)")
    _texts.add_reading(parser)
    _texts.add_splitting(parser)
    _texts.add_budget(parser)
    _outputs.add_force(parser)


def run(options: argparse.Namespace) -> None:
    if is_compressed(options.output):
        raise ValueError(
            f"{options.output} would be compressed, but training maps it; drop the suffix"
        )
    # Blank lines stay, so that doc2vec's row i is still line i.
    reader = _texts.corpus(options.corpus, options, _texts.splitter(options))
    _outputs.check(
        options, [(options.output, (EncodedCorpus._file_kind,))], _texts.inputs(options.corpus)
    )
    encoded = EncodedCorpus(reader, **_flags.given(options, "workers memory_limit temp_dir"))
    if not (words := len(encoded._corpus.ids)):
        raise ValueError(f"{options.corpus} is empty: it has no words to encode")
    with _outputs.rescuing(encoded.save, options.output, ".ids"):
        encoded.save(options.output)
    print(f"Encoded {words:,} words in {len(encoded):,} lines", file=sys.stderr)
