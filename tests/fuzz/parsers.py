"""Each parser's sound files, and what must hold for any bytes that it is given.

A file is either refused with a clear error, or gives an object that the kernels can use safely.
"""

import io
import pickle
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import fastembed
from fastembed import KeyedVectors, fasttext
from fastembed.formats.saveable import Saveable, read_contents
from fastembed.models import EncodedCorpus
from fastembed.models.doc2vec import TaggedDocument
from fastembed.models.fasttext import load_facebook_model, save_facebook_model
from fastembed.models.word2vec import LineSentence

REFUSALS = (ValueError, EOFError, OSError, NotImplementedError)
SENTENCES = [["new", "york", "café"], ["new", "york", "tea", "a", "b"]] * 3
TINY = {"vector_size": 2, "min_count": 1, "epochs": 1, "workers": 1}


class Parser(NamedTuple):
    samples: Callable[[], list[bytes]]
    read: Callable[[bytes, Path], None]  # the bytes, and a path that it may write them to


def check(name, data, path):
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        PARSERS[name].read(data, path)


def written(save, **options):
    save(file := io.BytesIO(), **options)
    return file.getvalue()


def corpus_samples():
    text = "\ufeffthe cat\r\n\n日本\u3000語 a\xa0b\u2003extraordinarily long_words\x85İß 😀\tend"
    return [bytes([options]) + text.encode() for options in range(8)]


def read_corpus(data, path):
    """The first byte chooses the options."""
    flags, data = data[0] if data else 0, data[1:]
    errors, separators = "replace" if flags & 1 else "strict", " ,語😀" if flags & 2 else None
    how = {"unicode_errors": errors, "separators": separators, "lowercase": bool(flags & 4)}
    reader = LineSentence(io.BytesIO(data), 5, **how)
    try:
        sentences = list(reader)
    except ValueError:
        return
    assert list(EncodedCorpus(reader, 1)) == sentences
    if not flags & 6:
        words = data.decode("utf-8", errors).removeprefix("\ufeff").replace("\0", " ").split()
        assert [word for sentence in sentences for word in sentence] == words


def word2vec_samples():
    (wv := KeyedVectors(3)).add_vectors(["a", "café", "12"], np.arange(9).reshape(3, 3) / 7e4)
    forms = {}, {"binary": True}, {"write_header": False}
    return [written(wv.save_word2vec_format, **form) for form in forms]


def read_word2vec(data, path):
    for form in ({}, {"binary": True}, {"no_header": True}, {"limit": 2, "datatype": np.float16}):
        try:
            wv = KeyedVectors.load_word2vec_format(io.BytesIO(data), **form)
        except REFUSALS:
            continue
        assert np.isfinite(wv.vectors).all() and len(wv.vectors) == len(wv.key_to_index)


def fasttext_samples():
    lines = "".join(f"__label__{i % 3} {' '.join(words)}\n" for i, words in enumerate(SENTENCES))
    how = {"dim": 3, "wordNgrams": 2, "maxn": 3, "bucket": 9, "thread": 1, "verbose": 0}
    losses = "softmax", "ova", "hs"
    models = [fasttext.train_supervised(io.StringIO(lines), loss=loss, **how) for loss in losses]
    samples = [written(model.save_model) for model in models]
    models[0].quantize(cutoff=12, qnorm=True, qout=True)
    for hs in (0, 1):
        model = fastembed.FastText(SENTENCES, bucket=9, hs=hs, **TINY)
        samples.append(written(lambda file, model=model: save_facebook_model(model, file)))
    return [*samples, written(models[0].save_model)]


def read_fasttext(data, path):
    path.write_bytes(data)
    for load, file in ((fasttext.load_model, path), (load_facebook_model, io.BytesIO(data))):
        try:
            model = load(file)
        except REFUSALS:
            continue
        use(model)


def native_samples():
    """A line feed stands for the header's length, so that a mutation may change that."""
    files = [x.read_bytes() for x in sorted(Path(__file__).parents[1].glob("fixtures/v*"))]
    ends = [8 + int.from_bytes(file[:8], "little") for file in files]
    lined = [
        file[8:end].strip() + b"\n" + file[end:] for file, end in zip(files, ends, strict=True)
    ]
    return [*lined, files[0]]


def read_native(data, path):
    if data.startswith(b"{"):
        header, _, arrays = data.partition(b"\n")
        header += b" " * (-len(header) % 8)
        data = len(header).to_bytes(8, "little") + header + arrays
    read_saved(data, path)


def gensim_samples():
    from gensim import models

    documents = [models.doc2vec.TaggedDocument(x, [i, "all"]) for i, x in enumerate(SENTENCES)]
    phrases = models.Phrases(SENTENCES, min_count=1, threshold=0.1)
    tree = models.Word2Vec(SENTENCES, hs=1, **TINY)
    others = models.FastText(SENTENCES, bucket=9, **TINY), models.Doc2Vec(documents, **TINY)
    for model in (tree, *others):
        model.random = None  # most of the file, and never read
    things = tree, tree.wv, *others, phrases, phrases.freeze()
    for thing in things:
        thing.lifecycle_events = []
    return [pickle.dumps(thing, protocol) for thing in things for protocol in (2, 5)]


def read_saved(data, path):
    path.write_bytes(data)
    try:
        kind = read_contents(path, None).kind
        if (loader := saved_classes().get(kind)) is None:
            return
        thing = loader.load(path, "r" if len(data) % 2 else None)
    except REFUSALS:
        return
    use(thing)


def saved_classes(base=Saveable):
    found = {base._file_kind: base} if "_file_kind" in vars(base) else {}
    for subclass in base.__subclasses__():
        found = saved_classes(subclass) | found
    return found


def use(thing):
    """Reach the kernels. Damage that only shows now may raise, but must not crash or hang."""
    words = SENTENCES[1]
    corpus = [TaggedDocument(words, [0, "all"])] if hasattr(thing, "dv") else [words]

    def search(name):
        wv = getattr(thing, name, thing)
        wv.most_similar(wv.index_to_key[0])

    calls = [partial(search, name) for name in ("wv", "dv", "kv", "sv")]
    calls += [
        lambda: thing.wv["unseen"],
        lambda: thing[words],
        lambda: thing.predict("new york"),
        lambda: thing.predict(["new york"]),
        lambda: thing.get_nearest_neighbors("tea"),
        lambda: thing.transform(["new tea"]),
        lambda: thing.infer_vector(words, epochs=1),
        lambda: thing.tag(words),
        lambda: thing.to_sparse(),
        lambda: thing.export_phrases(),
        lambda: thing.train(corpus, total_examples=1, epochs=1),
        lambda: (setattr(thing, "burn_in", 0), thing.train(1)),
        lambda: isinstance(thing, EncodedCorpus) and fastembed.Word2Vec(thing, **TINY),
    ]
    for call in calls:
        with suppress(Exception):
            call()


PARSERS = {
    "corpus": Parser(corpus_samples, read_corpus),
    "word2vec": Parser(word2vec_samples, read_word2vec),
    "fasttext": Parser(fasttext_samples, read_fasttext),
    "native": Parser(native_samples, read_native),
    "gensim": Parser(gensim_samples, read_saved),
}
