"""Draw the manual's pictures: WordNet's mammals in the disk, and articles by topic."""

import argparse
import json
import random
from pathlib import Path

from fastembed import Doc2Vec
from fastembed.analysis import plots
from fastembed.models.doc2vec import TaggedDocument
from fastembed.models.poincare import PoincareModel, PoincareRelations
from fastembed.utils import simple_preprocess

SHOWN = 3000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("mammals", "articles", "folder"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    edges = [[name.partition(".n.01")[0] for name in x] for x in PoincareRelations(options.mammals)]
    ball = PoincareModel(edges, 2, 0.3, regularization_coeff=0.3, burn_in=50, min_alpha=0)
    ball.train(300)
    saving = {"dpi": 100, "bbox_inches": "tight"}
    plots.plot_disk(ball, annotate=30).figure.savefig(options.folder / "mammals.png", **saving)

    articles = list(map(json.loads, options.articles.read_text("utf-8").split("\n")[:-1]))
    random.Random(0).shuffle(articles)
    documents = [TaggedDocument(simple_preprocess(x["text"]), [x["title"]]) for x in articles]
    model = Doc2Vec(documents, dm=0, epochs=20, workers=-1)
    topics = {x["title"]: x["topic"] for x in articles[:SHOWN] if x["topic"] != "Uncategorized"}
    ax = plots.plot_map(model.dv, labels=topics, method="tsne", annotate=35)
    ax.figure.savefig(options.folder / "articles.png", **saving)


if __name__ == "__main__":
    main()
