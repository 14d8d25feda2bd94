import json
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from corpora import TOY, neighbour_purity, purity, topics, write
from numpy.testing import assert_array_equal

from fastembed import KeyedVectors
from fastembed.models import Doc2Vec
from fastembed.models.doc2vec import (
    TaggedDocument,
    TaggedFolder,
    TaggedJsonLines,
    TaggedLineDocument,
)
from fastembed.training.session import DivergenceError

MODES = {
    "dbow": {"dm": 0},
    "dbow with words": {"dm": 0, "dbow_words": 1},
    "mean": {},
    "sum": {"dm_mean": 0, "window": 2},
    "concatenation": {"dm_concat": 1, "window": 2},
}
TEXTS = topics(300, groups=3, length=40)


def tagged(texts):
    return [TaggedDocument(words, [f"t{i % 3}w-{i}"]) for i, words in enumerate(texts)]


def spaced(texts):
    """With no two words of a topic in one window, only the document's vector can predict them."""
    return [[each for word in words for each in (word, *"abcde")] for words in texts]


DOCUMENTS = tagged(TEXTS)


@pytest.fixture(params=MODES.values(), ids=MODES)
def mode(request):
    return TOY | request.param


def state(model):
    outputs = (getattr(model, name, np.zeros(1)) for name in ("syn1neg", "syn1"))
    return [each.tobytes() for each in (model.wv.vectors, model.dv.vectors, *outputs)]


@pytest.mark.parametrize("loss", [{}, {"hs": 1, "negative": 0}], ids=["negative", "hierarchical"])
def test_trained_and_inferred_vectors_find_their_topics(mode, loss):
    documents, new = tagged(spaced(TEXTS)), spaced(topics(30, groups=3, length=50))
    # In the default mode the document is one of about seven inputs, so its topics part later.
    epochs = 40 if mode == TOY and not loss else 20
    model = Doc2Vec(documents, **mode, **loss, epochs=epochs, compute_loss=True)
    assert purity(model.dv) > 0.9
    assert model.epoch_losses[-1] < model.epoch_losses[0]
    before = state(model)
    found = [model.dv.most_similar([x], topn=1)[0][0][:2] for x in model.infer_vectors(new)]
    assert np.mean(np.array(found) == ["t0", "t1", "t2"] * 10) > 0.9
    assert state(model) == before


def test_a_batch_equals_the_loop(mode):
    model = Doc2Vec(DOCUMENTS, **mode, epochs=1, workers=3)
    texts = [[], *TEXTS, ["unknown"]]
    loop = [model.infer_vector(words, epochs=30) for words in texts]
    assert_array_equal(model.infer_vectors(iter(texts), epochs=30), loop)
    assert_array_equal(model.infer_vectors(DOCUMENTS[:2], epochs=30), loop[1:3])
    assert model.infer_vectors([]).shape == (0, 8)


def test_inference_is_the_same_in_another_process_and_on_a_read_only_map(tmp_path):
    model = Doc2Vec(DOCUMENTS, **TOY, seed=None)
    model.save(tmp_path / "m")
    code = "import sys, fastembed as f; m = f.Doc2Vec.load(sys.argv[1], 'r'); "
    code += "print(m.infer_vector(['t0w1', 't0w2']).tolist())"
    command, environment = [sys.executable, "-c", code, tmp_path / "m"], {"PYTHONHASHSEED": "9"}
    printed = subprocess.check_output(command, env=os.environ | environment)
    assert json.loads(printed) == model.infer_vector(["t0w1", "t0w2"]).tolist()


def test_inference_follows_changes_to_the_model():
    model = Doc2Vec(DOCUMENTS, **TOY, epochs=1)
    seen = {model.infer_vector(TEXTS[0]).tobytes()}
    for name, value in (("negative", 2), ("window", 1), ("syn1neg", 2 * model.syn1neg)):
        setattr(model, name, value)
        seen.add(model.infer_vector(TEXTS[0]).tobytes())
    assert len(seen) == 4


def test_a_failed_inference_leaves_the_model_usable():
    model = Doc2Vec(DOCUMENTS, **TOY)
    before = model.infer_vector(TEXTS[0])
    with pytest.raises(DivergenceError, match="alpha=1e"):
        model.infer_vector(TEXTS[0], alpha=1e30)
    assert_array_equal(model.infer_vector(TEXTS[0]), before)


@pytest.mark.parametrize("way", ["file", "reader", "stream"])
def test_row_i_is_line_i(tmp_path, way):
    lengths = np.random.default_rng(0).choice([0, 1, 9, 3000], 200).tolist()
    lengths[50], lengths[-1] = 200_000, 0
    path = write(tmp_path / "lines", [[f"w{i % 7}", "x"] * n for i, n in enumerate(lengths)])

    class Stream:
        def __iter__(self):
            return iter(TaggedLineDocument(path))

    corpus = {"corpus_file": path} if way == "file" else {"corpus_iterable": Stream()}
    corpus = {"corpus_iterable": TaggedLineDocument(path)} if way == "reader" else corpus
    model = Doc2Vec(dm=0, workers=4, **TOY)
    model.build_vocab(**corpus)
    model.syn1neg += 0.1
    before = model.dv.vectors.copy()
    model.train(**corpus, total_examples=200, epochs=1)
    assert model.dv.index_to_key == list(range(200))
    assert (model.dv.vectors != before).any(axis=1).tolist() == [n > 0 for n in lengths]


def test_documents_without_known_words_get_small_finite_vectors(mode):
    extra = [TaggedDocument([], ["empty"]), TaggedDocument(["rare"], ["unknown"])]
    model = Doc2Vec(extra + DOCUMENTS, **mode | {"min_count": 2})
    vectors = [model.dv["empty"], model.dv["unknown"], *model.infer_vectors([[], ["rare"]])]
    assert all(0 < np.abs(vector).max() <= 1 / 8 for vector in vectors)
    assert_array_equal(vectors[2], vectors[3])


def test_several_tags_of_any_kind(mode):
    texts = spaced(TEXTS)
    documents = [TaggedDocument(w, [np.int64(i), f"topic {i % 3}"]) for i, w in enumerate(texts)]
    model = Doc2Vec(documents, **mode, dm_tag_count=2, epochs=20)
    assert model.dv.index_to_key == [*range(300), "topic 0", "topic 1", "topic 2"]
    assert model.dv.get_vecattr("topic 1", "word_count") == 24_000
    vectors, groups = model.infer_vectors(texts[:30]), np.arange(30) % 3
    assert neighbour_purity(vectors, groups) > 0.9
    if not model.dm_concat:  # there each tag has a space of its own, and a new vector fills both
        shared = model.dv[["topic 0", "topic 1", "topic 2"]]
        found = [model.dv.cosine_similarities(vector, shared).argmax() for vector in vectors]
        assert np.mean(found == groups) > 0.9


def test_far_apart_integer_tags_take_a_row_each():
    model = Doc2Vec([TaggedDocument(["a"], [10**12]), TaggedDocument(["a"], [-4])], **TOY)
    assert model.dv.index_to_key == [10**12, -4]


def test_integers_between_the_tags_are_no_documents(tmp_path):
    tags = list(range(3, 63, 2))
    model = Doc2Vec([TaggedDocument(TEXTS[tag], [tag]) for tag in tags], **TOY)
    model.save(tmp_path / "model")
    for dv in (model.dv, Doc2Vec.load(tmp_path / "model", mmap="r").dv):
        assert [tag for tag in range(70) if tag in dv] == tags
        assert sorted(tag for tag, _ in dv.most_similar(3, topn=99)) == tags[1:]
        assert_array_equal(dv.vectors[tags], dv[tags])
    for ask in (model.__getitem__, model.most_similar, model.dv.most_similar):
        with pytest.raises(KeyError):
            ask(4)
    model.save_word2vec_format(tmp_path / "tags", doctag_vec=True, word_vec=False, prefix="")
    assert (
        sorted(map(int, KeyedVectors.load_word2vec_format(tmp_path / "tags").key_to_index)) == tags
    )
    model.build_vocab([TaggedDocument(TEXTS[4], [4])], update=True)
    model.dv.add_vector(6, np.ones(8))
    assert (4 in model.dv, model.dv[6].tolist(), 8 in model.dv) == (True, [1] * 8, False)


@pytest.mark.slow
def test_new_documents_join_by_update(mode):
    documents, purities = tagged(spaced(TEXTS)), []
    new = [*documents[200:], TaggedDocument(["fresh"], ["other"])]
    for seed in range(5):  # on a corpus this small, an odd seed falls short
        model = Doc2Vec(documents[:200], **mode, epochs=20, seed=seed)
        old = model.dv.vectors.copy()
        with pytest.raises(ValueError, match=r"has no vector.*update=True"):
            model.train(new, total_examples=101, epochs=1)
        model.build_vocab(new, update=True)
        model.train(new, total_examples=101, epochs=20)
        assert_array_equal(model.dv.vectors[:200], old)
        assert (len(model.dv), "fresh" in model.wv) == (301, True)
        purities.append(purity(model.dv))
        if sum(each > 0.9 for each in purities) == 3:
            break  # the median of five is settled
    assert np.median(purities) > 0.9


def test_locked_documents_stay(mode):
    model = Doc2Vec(**mode)
    model.build_vocab(DOCUMENTS)
    model.dv.vectors_lockf = np.arange(300) % 2
    before = model.dv.vectors.copy()
    model.train(DOCUMENTS, total_examples=300, epochs=2)
    assert (model.dv.vectors != before).any(axis=1).tolist() == [False, True] * 150


def test_saved_and_pickled_models_train_on_identically(mode, tmp_path):
    model = Doc2Vec(DOCUMENTS, **mode, epochs=1)
    model.infer_vector(TEXTS[0])
    model.save(tmp_path / "m")
    copies = [Doc2Vec.load(tmp_path / "m", mmap="r"), pickle.loads(pickle.dumps(model))]
    for each in (model, *copies):
        each.train(DOCUMENTS, total_examples=300, epochs=1)
    assert state(copies[0]) == state(copies[1]) == state(model)


def test_a_query_mixes_tags_and_words():
    model = Doc2Vec(DOCUMENTS, **TOY, dm=0, dbow_words=1)
    found = model.most_similar(["t0w-0", "t1w3"], ["t0w3"], topn=5)
    assert [tag[:2] for tag, _ in found] == ["t1"] * 5
    assert model.most_similar("t2w-2", among="words")[0][0].startswith("t2w")
    with pytest.raises(KeyError, match="neither a tag nor a word"):
        model.most_similar("nothing")


def test_plain_dbow_says_that_its_words_are_untrained(tmp_path):
    Doc2Vec(DOCUMENTS, **TOY, dm=0).save(tmp_path / "m")
    model = Doc2Vec.load(tmp_path / "m")
    with pytest.raises(ValueError, match="dbow_words"):
        model.most_similar(["t0w-0", "t1w3"])
    with pytest.raises(ValueError, match="dbow_words"):
        model.wv.most_similar("t1w3")


def test_plain_dbows_words_are_not_exported_and_do_not_hide_a_tag(tmp_path):
    model = Doc2Vec([TaggedDocument(TEXTS[0], [word := TEXTS[0][0]])], dm=0, hs=1, **TOY)
    assert_array_equal(model[word], model.dv[word])
    for write_words in (model.save_word2vec_format, model.wv.save_word2vec_format):
        with pytest.raises(ValueError, match="dbow_words=1"):
            write_words(tmp_path / "words")
    with pytest.raises(ValueError, match="dbow_words=1"):
        model.score(TEXTS)
    assert not os.listdir(tmp_path)


def test_plain_dbow_answers_from_word_vectors_that_the_user_put_in():
    model = Doc2Vec(dm=0, **TOY)
    model.build_vocab(DOCUMENTS)
    model.wv["t0w1"] = np.ones(8)
    model.train(DOCUMENTS, total_examples=300, epochs=1)
    assert model.wv["t0w1"].tolist() == [1] * 8


def test_gensims_plain_dbow_is_known_by_its_words(gensim, tmp_path):
    gensim.models.Doc2Vec(DOCUMENTS[:20], dm=0, epochs=1, **TOY).save(str(tmp_path / "model"))
    with pytest.raises(ValueError, match="dbow_words=1"):
        Doc2Vec.load(tmp_path / "model").wv.most_similar("t0w1")


def test_words_and_tags_in_one_word2vec_file(tmp_path):
    model = Doc2Vec(DOCUMENTS, **TOY, epochs=1)
    model.save_word2vec_format(tmp_path / "v", doctag_vec=True)
    loaded = KeyedVectors.load_word2vec_format(tmp_path / "v")
    assert_array_equal(loaded[["t0w1", "*dt_t1w-1"]], model[["t0w1", "t1w-1"]])


@pytest.mark.parametrize(
    "document",
    [["a", "b"], "a b", TaggedDocument("a b", [0]), TaggedDocument(["a"], 0), (["a"], [0])],
)
def test_a_wrong_document_shows_the_right_form(document):
    with pytest.raises(TypeError, match=r"document 2.*TaggedDocument\(\["):
        Doc2Vec([DOCUMENTS[0], document], **TOY)


def test_other_mistakes_name_their_remedy():
    with pytest.raises(ValueError, match=r"document 1 has 1 tags.*dm_tag_count=2"):
        Doc2Vec(DOCUMENTS, dm_concat=1, dm_tag_count=2)
    with pytest.raises(TypeError, match="no argument 'size'"):
        Doc2Vec(size=5)
    with pytest.raises(RuntimeError, match="train it"):
        Doc2Vec().infer_vector(["a"])
    with pytest.raises(TypeError, match="split it"):
        Doc2Vec(DOCUMENTS, epochs=1).infer_vector("a b")


def test_json_lines_and_folders(tmp_path):
    records = '\ufeff{"text": "a\\nb", "id": ["x", 3]}\r\n\r\n{"text": "", "id": "y"}'
    (tmp_path / "d.jsonl").write_text(records, "utf-8")
    reader = TaggedJsonLines(tmp_path / "d.jsonl", tag_field="id")
    assert list(reader) == [(["a", "b"], ["x", 3]), ([], ["y"])]
    assert set(Doc2Vec(reader, **TOY).dv.index_to_key) >= {"x", 3, "y"}
    (tmp_path / "f" / "in").mkdir(parents=True)
    for name, text in {"b.txt": "one\ntwo", "in/a.txt": "", ".hidden": "no"}.items():
        (tmp_path / "f" / name).write_text(text)
    assert list(TaggedFolder(tmp_path / "f")) == [(["one", "two"], ["b.txt"]), ([], ["in/a.txt"])]
    assert Doc2Vec(TaggedFolder(tmp_path / "f"), **TOY).dv.index_to_key == ["b.txt", "in/a.txt"]


@pytest.mark.parametrize("line", ['{"text": "a"', "[1]", '{"body": "a"}', '{"text": 7}'])
def test_a_bad_json_line_is_named(tmp_path, line):
    (tmp_path / "d.jsonl").write_text('{"text": "a"}\n\n' + line)
    with pytest.raises(ValueError, match=r"d\.jsonl, line 3"):
        Doc2Vec(TaggedJsonLines(tmp_path / "d.jsonl"), **TOY)
