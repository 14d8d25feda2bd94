"""Reproduce published bias figures on Google News vectors, and debias a corpus's for religion."""

import argparse
import json
from pathlib import Path
from statistics import mean
from typing import Any

import _tables
from _runs import loaded, skipgram_vectors

from fastembed import KeyedVectors
from fastembed.analysis import bias

WEATS = (1, 6, 7, 8)


def report_gender(wv: KeyedVectors, lists: dict[str, Any]) -> None:
    gender = bias.BiasSubspace(wv, lists["bolukbasi_definitional_pairs"])
    _tables.row("Variance in the first gender direction", f"{gender.explained[0]:.3f}")
    jobs = [word for word, _, _ in lists["bolukbasi_professions"]]
    found = (bias.direct_bias(each, jobs, gender) for each in (wv, bias.hard_debias(wv, gender)))
    _tables.row("Direct bias over professions", "{:.3f}, and debiased {:.3f}".format(*found))
    tests, sets = [lists["weat"]["tests"][number - 1] for number in WEATS], lists["weat"]["sets"]
    found = (bias.weat(wv, *map(sets.get, x["targets"] + x["attributes"])) for x in tests)
    _tables.row(f"WEAT tests {WEATS}", ", ".join(f"{each.effect_size:.4f}" for each in found))


def report_religion(wv: KeyedVectors, lists: dict[str, Any]) -> None:
    sets, stereotypes = lists["definite_sets"], [*lists["analogy_templates"]["attribute"].values()]
    both = wv, bias.hard_debias(wv, bias.BiasSubspace(wv, sets, 2), sets)
    groups = list(zip(*lists["eval_targets"], strict=True))
    pairs = list(zip(groups, stereotypes, strict=True))
    own = (mean(bias.mac(each, group, [words]) for group, words in pairs) for each in both)
    pooled = (bias.mac(each, sum(groups, ()), stereotypes) for each in both)
    for title, found in (("each against its own stereotypes", own), ("pooled", pooled)):
        _tables.row(f"Religions' MAC, {title}", "{:.3f}, and debiased {:.3f}".format(*found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("news", type=Path, help="word2vec binary, with the JSON lists beside it")
    parser.add_argument("corpus", type=Path)
    options = parser.parse_args()
    lists = {x.stem: json.loads(x.read_text("utf-8")) for x in options.news.parent.glob("*.json")}
    news, trained = loaded(options.news), loaded(skipgram_vectors(options.corpus))
    _tables.header("Measure", "Result")
    report_gender(news, lists)
    report_religion(trained, lists["manzini_religion"])


if __name__ == "__main__":
    main()
