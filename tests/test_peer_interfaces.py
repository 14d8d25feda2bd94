"""Our public names and signatures against gensim's and fastText's. Each gap has a reason."""

import inspect
from importlib import import_module

import pytest
from corpora import labelled, write

from fastembed import KeyedVectors, fasttext

_STUBS = "an empty class that gensim keeps to open its old pickles"
_STEPS = "a step inside gensim's own implementation, which ours does not have"
_REASONS = {
    "add_lifecycle_event lifecycle_events": "we keep no diary of hosts and times in a model",
    "BrownCorpus TaggedBrownCorpus": "a reader for one data set",
    "Metric CoherenceMetric PerplexityMetric DiffMetric ConvergenceMetric Callback": (
        "a callback for topic models"
    ),
    "Word2VecVocab Word2VecTrainables Doc2VecVocab Doc2VecTrainables Doctag": _STUBS,
    "FastTextVocab FastTextTrainables CompatVocab Vocab": _STUBS,
    "Heapitem prep_vectors add_null_word seeded_vector estimated_lookup_memory": _STEPS,
    "init_post_load log_accuracy log_evaluate_word_pairs": _STEPS,
    "PoincareBatch NegativesBuffer indices_array indices_set train_alpha": _STEPS,
    "get_positive_relation_ranks_and_avg_prec get_unknown_relation_ranks_and_avg_prec": _STEPS,
    "max_distance": "gensim sets it to 0 and never reads it",
    "load_binary_data": "deprecated since gensim 3.8, for load_facebook_model",
    "vocab index2word index2entity vectors_norm": "reading it is an error in gensim too",
    "preprocess_string()": "it has no default filters, because gensim's stem words",
    "FastTextKeyedVectors.load()": "its first argument is fname, as in gensim's other loaders",
}
GAPS = {name: reason for names, reason in _REASONS.items() for name in names.split()}

MODULES = "word2vec doc2vec fasttext keyedvectors phrases poincare translation_matrix callbacks"
PROTOCOLS = ("__len__", "__contains__", "__getitem__", "__setitem__", "__iter__")


def instances(package):
    """Objects in use, by class, since many attributes appear only then."""
    models, texts = import_module(f"{package}.models"), [["a", "b", "c", "d"]] * 5
    words = models.Word2Vec(texts, vector_size=4, workers=1)
    subwords = models.FastText(texts, vector_size=4, workers=1, bucket=9)
    documents = [models.doc2vec.TaggedDocument(text, [0]) for text in texts]
    edges = [("a", "b"), ("c", "b"), ("d", "c"), ("e", "d")]
    poincare = import_module(f"{package}.models.poincare")
    tree, phrases = poincare.PoincareModel(edges, size=2, negative=1), models.Phrases(texts)
    made = [words, words.wv, subwords, subwords.wv, tree, tree.kv, phrases, phrases.freeze()]
    made += [
        models.Doc2Vec(documents, vector_size=4, workers=1),
        models.TranslationMatrix(words.wv, words.wv, [("a", "a"), ("b", "b")]),
        models.word2vec.LineSentence(__file__),
        models.word2vec.PathLineSentences(__file__),
        models.word2vec.Text8Corpus(__file__),
        models.doc2vec.TaggedLineDocument(__file__),
        poincare.PoincareRelations(__file__),
    ]
    return {type(each).__name__: each for each in made}


def takes_the_same_calls(theirs, ours):
    """Ours may add arguments at the end, and defaults. It need not swallow unknown keywords."""
    wanted, offered = (
        [x for x in inspect.signature(each).parameters.values() if x.name not in ("self", "cls")]
        for each in (theirs, ours)
    )
    wanted = [x for x in wanted if x.kind is x.POSITIONAL_OR_KEYWORD]
    named = [x for x in offered if x.kind is x.POSITIONAL_OR_KEYWORD]
    return (
        [x.name for x in wanted] == [x.name for x in named[: len(wanted)]]
        and all(a.default in (a.empty, b.default) for a, b in zip(wanted, named, strict=False))
        and (not wanted or all(x.default is not x.empty for x in named[len(wanted) :]))
    )


def is_gensims_class(thing):
    return inspect.isclass(thing) and thing.__module__.startswith("gensim")


def gaps_between(theirs, ours, names, prefix=""):
    for name in names:
        their = getattr(theirs, name, None)
        if not hasattr(ours, name):
            yield f"{prefix}{name}"
        elif inspect.isfunction(their) or inspect.ismethod(their) or is_gensims_class(their):
            if not takes_the_same_calls(their, getattr(ours, name)):
                yield f"{prefix}{name}()"


def gaps_to_gensim():
    their_objects, our_objects = instances("gensim"), instances("fastembed")
    for module in MODULES.split():
        theirs, ours = (import_module(f"{x}.models.{module}") for x in ("gensim", "fastembed"))
        names = [
            name
            for name, value in vars(theirs).items()
            if name[0] != "_" and getattr(value, "__module__", None) == theirs.__name__
        ]
        yield from gaps_between(theirs, ours, names)
        for name in (x for x in names if inspect.isclass(getattr(ours, x, None))):
            their = their_objects.get(name, getattr(theirs, name))
            our = our_objects.get(name, getattr(ours, name))
            if getattr(theirs, name).__name__ == name:
                members = [x for x in dir(their) if x[0] != "_"]
                yield from gaps_between(their, our, members, f"{name}.")
                yield from (f"{name}.{x}" for x in PROTOCOLS if hasattr(their, x) > hasattr(our, x))
    for module in ("utils", "matutils", "parsing.preprocessing", "scripts.glove2word2vec"):
        theirs, ours = (import_module(f"{x}.{module}") for x in ("gensim", "fastembed"))
        yield from gaps_between(theirs, ours, ours.__all__)


@pytest.mark.filterwarnings("ignore:Call to deprecated:DeprecationWarning")
def test_every_gap_to_gensim_is_listed(gensim):
    found = {gap: gap if gap in GAPS else gap.rpartition(".")[2] for gap in gaps_to_gensim()}
    assert sorted(gap for gap, name in found.items() if name not in GAPS) == []
    assert set(GAPS) - set(found.values()) == set(), "these are closed; take them off the list"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("vocab", "key_to_index"),
        ("index2word", "index_to_key"),
        ("index2entity", "index_to_key"),
        ("vectors_norm", "get_normed_vectors"),
    ],
)
def test_names_from_gensim_3_lead_to_the_new_ones(old, new):
    with pytest.raises(AttributeError, match=new):
        getattr(KeyedVectors(2), old)


# Recorded from the Python module of fastText's repository.
_ERRORS = "on_unicode_error='strict'"
FASTTEXT_MODEL = {
    "set_args": "args=None",
    "is_quantized get_dimension get_input_matrix get_output_matrix": "",
    "get_word_vector get_word_id __getitem__ __contains__": "word",
    "get_sentence_vector": "text",
    "get_nearest_neighbors": f"word, k=10, {_ERRORS}",
    "get_analogies": f"wordA, wordB, wordC, k=10, {_ERRORS}",
    "get_label_id": "label",
    "get_subword_id": "subword",
    "get_subwords": f"word, {_ERRORS}",
    "get_input_vector": "ind",
    "predict": f"text, k=1, threshold=0.0, {_ERRORS}",
    "get_words get_labels": f"include_freq=False, {_ERRORS}",
    "get_line": f"text, {_ERRORS}",
    "save_model": "path",
    "test test_label": "path, k=1, threshold=0.0",
    "get_meter": "path, k=-1",
    "quantize": "input=None, qout=False, cutoff=0, retrain=False, epoch=None, lr=None, "
    "thread=None, verbose=None, dsub=2, qnorm=False",
    "set_matrices": "input_matrix, output_matrix",
}
FASTTEXT_METER = {
    "score_vs_true": "label",
    "precision_recall_curve": "label=None",
    "precision_at_recall": "recall, label=None",
    "recall_at_precision": "precision, label=None",
}
FASTTEXT_MODULE = {
    "tokenize": "text",
    "load_model": "path",
    "_FastText": "model_path=None, args=None",
    "train_supervised train_unsupervised": "*kargs, **kwargs",
}
FASTTEXT_UTIL = {
    "test": "predictions, labels, k=1",
    "find_nearest_neighbor": "query, vectors, ban_set, cossims=None",
    "reduce_model": "ft_model, target_dim",
    "download_model": "lang_id, if_exists='strict', dimension=None",
}
FASTTEXT_ATTRIBUTES = """
    f words labels lr dim ws epoch minCount minCountLabel minn maxn neg wordNgrams loss bucket
    thread lrUpdateRate t label verbose pretrainedVectors
"""
# Left out: `cbow`, `skipgram` and `supervised` only raise in fastText, and `read_args` and
# `unsupervised_default` are its own plumbing. Of the compiled `model.f` we offer `getArgs` and
# `predict`, which are the calls that scripts make.


def test_there_is_no_gap_to_fasttext(tmp_path):
    path = write(tmp_path / "train.txt", labelled(20))
    model = fasttext.train_supervised(path, dim=2, epoch=1, thread=1, verbose=0)
    gaps = [name for name in FASTTEXT_ATTRIBUTES.split() if not hasattr(model, name)]
    for ours, recorded in (
        (model, FASTTEXT_MODEL),
        (model.get_meter(path), FASTTEXT_METER),
        (fasttext.FastText, FASTTEXT_MODULE),
        (fasttext.util, FASTTEXT_UTIL),
    ):
        for names, parameters in recorded.items():
            theirs = eval(f"lambda {parameters}: None")
            for name in names.split():
                if not (hasattr(ours, name) and takes_the_same_calls(theirs, getattr(ours, name))):
                    gaps.append(name)
    assert gaps == []
