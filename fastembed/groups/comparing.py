"""`compare`: from a table of documents to a `Comparison`, in one call."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from fastembed._base import checks
from fastembed._base.spool import DEFAULT_MEMORY, Budget
from fastembed._base.threads import thread_count
from fastembed._train import train
from fastembed.corpus.base import HeldIds, Holding
from fastembed.corpus.open import Reading, open_corpus
from fastembed.files.records import Field, Fields
from fastembed.groups import labels
from fastembed.groups.comparison import Comparison
from fastembed.groups.permutations import shuffles
from fastembed.groups.uses import Uses
from fastembed.text.splitter import RAW_TEXT, Tokenize, UsersTokenizer
from fastembed.vectors.coverage import vectors_of
from fastembed.vectors.loading import pretrained_vectors

_WIDEST_WINDOW = 100
_USUAL_MIN_COUNT = 5  # of the words that training gives vectors


def compare(
    table: Any,
    *,
    group_field: Field,
    groups: Iterable[Any] | None = None,
    periods: Iterable[int] | None = None,
    pretrained: Any = None,
    window: int = 5,
    min_count: int = 10,
    permutations: int = 200,
    seed: int | None = 1,
    workers: int = -1,
    text_field: Field | Sequence[Field] | None = None,
    lowercase: bool | None = None,
    tokenize: Tokenize | None = None,
    separators: str | None = None,
    tokenizer: UsersTokenizer | None = None,
    encoding: str | None = None,
    unicode_errors: str | None = None,
    **settings: Any,
) -> Comparison:
    """Return what each word means in each group of documents, and which words differ.

    One set of vectors is trained on the whole table. A word's vector in a group is then made from
    the words around its uses there, so that all groups share one space.

    Parameters
    ----------
    table : path, table or iterable of dict
        A document in each row: a file of CSV, TSV, JSON Lines or Parquet, or a frame of pandas,
        polars or Arrow. The test takes the documents to be independent of each other.
    group_field : str or int
        The column that names each document's group, with a string or a whole number.
    groups : list, optional
        The groups to compare, in this order. By default all are, in sorted order. The other
        documents serve only for training.
    periods : list of int, optional
        Cut a column of years into periods that start at these. Earlier documents serve only for
        training.
    pretrained : path, KeyedVectors or model, optional
        Vectors to use as they are, in place of training. A small corpus needs them.
    window : int, default 5
        How many words on each side of a use count as its context.
    min_count : int, default 10
        A word has a vector in a group that uses it this often, in three documents or more.
    permutations : int, default 200
        How many times the test shuffles the documents between the groups. More take longer, and
        give steadier p-values.
    seed : int or None, default 1
        The seed of training, shuffling and resampling. A call repeats exactly with one worker, or
        with `pretrained`.
    workers : int, default -1
        The number of threads. -1 uses all cores.
    text_field, lowercase, tokenize, separators, tokenizer, encoding, unicode_errors : optional
        How to read the table and split its texts, as for `train`.
    **settings
        Further arguments of `train`, such as `preset` or `vector_size`.

    Examples
    --------
    >>> rows = [{"text": "a river bank has mud " * 50, "side": "wet"}] * 8
    >>> rows += [{"text": "a savings bank lends money " * 50, "side": "dry"}] * 8
    >>> sorted(change.word for change in compare(rows, group_field="side").changed())
    ['a', 'bank']
    """
    window = checks.integer("window", window, 1, _WIDEST_WINDOW)
    min_count = checks.integer("min_count", min_count, 1)
    permutations = checks.integer("permutations", permutations, 20, 100_000)
    seed = checks.optional_integer("seed", seed, 0)
    threads = thread_count(checks.workers("workers", workers))
    if not isinstance(group_field, str | int):
        raise TypeError(f"group_field must name a column, not {group_field!r:.40}")
    if group_field in (fields := Fields(text_field, group_field)).texts:
        raise ValueError(f"{group_field!r} holds the text; give another column as group_field")
    if groups is not None and periods is not None:
        raise ValueError("periods make groups of their own; leave out groups")
    groups = None if groups is None else labels.listed("groups", groups)
    periods = None if periods is None else labels.listed("periods", periods)
    for name in sorted(settings.keys() & {"tag_field", "basket_field", "item_field"}):
        raise TypeError(f"compare reads a text and a group from each row; leave out {name}")
    if settings.get("model") == "doc2vec":
        raise ValueError("compare trains word vectors; choose another model than doc2vec")
    budget = Budget.checked(settings.get("memory_limit", DEFAULT_MEMORY), settings.get("temp_dir"))
    wv = None if pretrained is None else pretrained_vectors(pretrained, settings.get("vector_size"))
    for name in sorted(settings.keys() - {"vector_size", "memory_limit", "temp_dir"}) if wv else ():
        raise ValueError(
            f"pretrained vectors are used as they are, so {name} has no effect; to tune them "
            "first, give the result of train(table, pretrained=...)"
        )

    rule: dict[str, Any] = {
        "lowercase": lowercase,
        "tokenize": tokenize,
        "separators": separators,
        "tokenizer": tokenizer,
    }
    given = tuple(name for name, value in rule.items() if value not in (None, False))
    reading = Reading.of(
        RAW_TEXT.given(**rule), "documents", fields, encoding, unicode_errors, given=given
    )
    try:
        corpus = open_corpus(table, reading)
        encoded = corpus.encode(Holding(threads, budget))
    except (TypeError, ValueError) as error:
        error.args = tuple(map(_about_groups, error.args))
        raise
    if encoded.tags is None or not len(encoded.ids):
        raise corpus.emptiness()
    names, group_of = labels.grouped(encoded.tags, group_field, groups, periods)
    if wv is None:
        texts = HeldIds(replace(encoded, tags=None), corpus.splitter)
        least = min(min_count, _USUAL_MIN_COUNT)
        settings |= {"window": window, "min_count": least, "seed": seed, "workers": workers}
        wv = vectors_of(train(texts, **settings))
    uses = Uses(encoded, group_of >= 0, window, corpus.splitter)
    shuffled = shuffles(group_of, permutations, seed)
    with _one_blas_thread():
        return Comparison(uses, wv, names, shuffled, min_count, threads, seed)


def _one_blas_thread() -> Any:
    """Our threads each multiply small matrices, and BLAS's own would only compete with them."""
    from threadpoolctl import threadpool_limits

    return threadpool_limits(1, "blas")


def _about_groups(message: Any) -> Any:
    """The groups are read as the documents' tags, which is not the user's word for them."""
    if not isinstance(message, str):
        return message
    return message.replace("leave out tag_field", "give a table").replace("the tag ", "the group ")
