"""Quality and memory with many deterministic workers, each of which merges its copies of rows."""

import _tables
from _runs import measure, new_parser
from word2vec import SETTINGS

MODELS = ("skipgram", "cbow", "fasttext-skipgram")


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("--models", nargs="+", choices=[*MODELS, "glove"], default=MODELS)
    parser.add_argument("--counts", nargs="+", type=int, default=[8, 16], help="of workers")
    options = parser.parse_args()
    _tables.header("Model", "Workers", "Quality", "Peak MB")
    for model in options.models:
        for workers in options.counts:
            how = {"deterministic": True, "workers": workers}
            run = measure("fastembed", SETTINGS[model].arguments | how, options)
            _tables.row(model, workers, f"{run['quality']:.1f}", f"{run['mb']:,.0f}")


if __name__ == "__main__":
    main()
