"""What programs and libraries written for gensim rely on."""

import copy
import pickle
import subprocess
import sys
import unicodedata

import joblib
import numpy as np
import pytest
from corpora import TOY, assert_same_model, purity, topics
from hypothesis import given
from hypothesis import strategies as st

from fastembed import Doc2Vec, FastText, GloVe, Word2Vec, utils
from fastembed.models.doc2vec import TaggedDocument
from fastembed.parsing import preprocessing

TEXTS = topics(400)
DOCUMENTS = [TaggedDocument(words, [i]) for i, words in enumerate(TEXTS)]


@pytest.mark.parametrize("kind", [Word2Vec, FastText, Doc2Vec])
def test_models_survive_copying(kind, tmp_path):
    corpus = DOCUMENTS if kind is Doc2Vec else TEXTS
    model = kind(corpus, **TOY, workers=1)
    joblib.dump(model, tmp_path / "model")
    copies = [copy.deepcopy(model), pickle.loads(pickle.dumps(model))]
    for each in (model, *copies, loaded := joblib.load(tmp_path / "model")):
        each.train(corpus, total_examples=400, epochs=1)
    for each in (*copies, loaded):
        assert_same_model(each, model)


@pytest.mark.parametrize("workers", [1, 3])
def test_an_overridden_job_trains_on_what_it_swaps_in(workers):
    rates = []

    class Walker(Word2Vec):
        def _do_train_job(self, sentences, alpha, inits):
            rates.append(alpha)
            return super()._do_train_job([TEXTS[number] for (number,) in sentences], alpha, inits)

    model = Walker(**TOY, sg=1, workers=workers, batch_words=50)
    model.build_vocab(words for words in TEXTS)
    trained, _ = model.train(([i % 400] for i in range(2000)), total_examples=2000, epochs=1)
    assert trained == 20_000
    assert purity(model.wv) > 0.95
    assert max(rates) == 0.025 > 10 * min(rates)


def test_a_vocabulary_built_in_steps_is_the_same():
    whole, stepped = (Word2Vec(vector_size=4, min_count=100) for _ in range(2))
    whole.build_vocab(TEXTS)
    assert stepped.scan_vocab(TEXTS) == (4000, 400)
    report = stepped.prepare_vocab(dry_run=True)
    assert (report["num_retained_words"], len(stepped.wv)) == (len(whole.wv), 0)
    stepped.prepare_vocab()
    stepped.prepare_weights()
    assert_same_model(stepped, whole)


def test_build_vocab_takes_the_keywords_of_prepare_vocab():
    model, texts = Word2Vec(min_count=1), [["a", "a", "a", "b", "b", "c"]]
    model.build_vocab(texts, min_count=3, dry_run=True)
    assert (model.raw_vocab, len(model.wv), model.min_count) == ({"a": 3, "b": 2, "c": 1}, 0, 1)
    model.build_vocab(texts, min_count=2, sample=0.5)
    assert (model.wv.index_to_key, model.min_count, model.sample) == (["a", "b"], 2, 0.5)
    with pytest.raises(ValueError, match="sample"):
        model.build_vocab(texts, min_count=1, sample=-1)
    assert model.min_count == 2
    with pytest.raises(TypeError, match="does not subsample"):
        GloVe().build_vocab(texts, sample=0.5)


def test_the_rate_reached_follows_training_and_may_be_reset():
    class Watch:
        def on_epoch_end(self, model):
            seen.append(model.min_alpha_yet_reached)

    model, seen = Word2Vec(alpha=0.05, min_alpha=0.01, **TOY), []
    model.build_vocab(TEXTS)
    assert model.min_alpha_yet_reached == 0.05
    model.train(TEXTS, total_examples=400, epochs=2, callbacks=[Watch()])
    assert seen == pytest.approx([0.03, 0.01])
    model.min_alpha_yet_reached = model.alpha
    assert model.min_alpha_yet_reached == 0.05


def test_the_models_generator_and_table_leave_training_alone(tmp_path):
    used, plain = (Word2Vec(TEXTS, seed=7, workers=1, **TOY) for _ in range(2))
    assert [used.random.rand(), used.random.rand()] == np.random.RandomState(7).rand(2).tolist()
    used.wv.expandos["count"] = plain.wv.expandos["count"] = np.ones(40, int)
    used.make_cum_table()
    assert np.ptp(np.diff(used.cum_table)) <= 1
    used.save(tmp_path / "model")
    for model in (used := Word2Vec.load(tmp_path / "model"), plain):
        model.train(TEXTS, total_examples=400, epochs=1)
    assert_same_model(used, plain)


def test_doc2vec_takes_its_last_arguments_in_gensims_order():
    class Watch:
        def on_train_end(self, model):
            seen.append(model)

    model, seen = Doc2Vec(**TOY), []
    model.scan_vocab(DOCUMENTS, None, 1, lambda word, *_: 1 if word == "t0w1" else 0)
    model.prepare_vocab()
    model.train(DOCUMENTS, None, 400, None, 1, None, None, 0, 2, 1.0, [Watch()])
    assert (seen, model.epoch_losses, len(model.wv), len(model.dv)) == ([model], [], 39, 400)


def test_likely_sentences_score_higher_and_nothing_changes():
    model = Word2Vec(TEXTS, **TOY, hs=1)
    before = model.wv.vectors.copy()
    usual, mixed = model.score([["t0w1", "t0w2", "t0w3"], ["t0w1", "t1w2", "t0w3"]])
    assert mixed < usual < 0
    assert (model.wv.vectors == before).all()
    assert all(word.startswith("t1") for word, _ in model.predict_output_word(TEXTS[1]))


def test_numbered_tags_are_found_though_key_to_index_leaves_them_out():
    model = Doc2Vec([TaggedDocument(words, [i, "all"]) for i, words in enumerate(TEXTS)], **TOY)
    assert model.dv.key_to_index == {"all": 400}
    model.dv[3] = np.ones(8)
    assert (len(model.dv), model.dv[3].sum(), model.dv.most_similar([np.ones(8)])[0][0]) == (
        401,
        8,
        3,
    )


def test_documents_keep_their_tags_when_no_word_is_frequent():
    with pytest.warns(UserWarning, match="lower min_count"):
        (model := Doc2Vec(min_count=999)).build_vocab(DOCUMENTS)
    assert len(model.dv) == 400
    with pytest.raises(RuntimeError, match="lower min_count"):
        Doc2Vec(DOCUMENTS, min_count=999)


@given(st.text("aB_é9 <>/.\n-ßЙ", max_size=30))
def test_text_helpers_agree_with_gensims(gensim, text):
    for deacc in (False, True):
        assert utils.simple_preprocess(text, deacc) == gensim.utils.simple_preprocess(text, deacc)
    for name in (
        name for name in dir(preprocessing) if name.startswith(("strip_", "split_", "lower_"))
    ):
        theirs = getattr(gensim.parsing.preprocessing, name)
        assert getattr(preprocessing, name)(text) == theirs(text), name


MARKED = {
    "Hindi": "किताब है हिन्दी",
    "Thai": "น้ำ ที่นี่",
    "Tamil, 17 code points": "பல்கலைக்கழகத்தில்",
    "Persian non-joiner": "می\u200cروم",
    "Sinhala joiner": "ශ්\u200dරී",
    "Malayalam final joiner": "അവന്\u200d",
    "Chakma, beyond the first plane": "\U0001110c\U0001110b\U00011134\U0001111f",
    "kana": "がっこう",
}


@pytest.mark.parametrize("text", MARKED.values(), ids=MARKED)
def test_words_keep_the_marks_that_spell_them(text):
    for deacc in (False, True):
        assert utils.simple_preprocess(f"({text}),", deacc) == text.split()
    assert preprocessing.strip_non_alphanum(f"({text}),") == f" {text}  "
    for name in ("strip_punctuation", "strip_numeric", "strip_tags", "split_alphanum"):
        assert getattr(preprocessing, name)(text) == text


def test_accents_count_alike_however_they_are_encoded():
    composed = "à ça éléphantesquées éléphantesquéess"
    for form in ("NFC", "NFD"):
        text = unicodedata.normalize(form, composed)
        assert utils.simple_preprocess(text) == text.split()[1:3]
        assert preprocessing.strip_short(text).split() == text.split()[2:]
    assert utils.deaccent("Άλφα ёж שָׁלוֹם كَتَبَ") == "Αλφα еж שלום كتب"


def test_marks_and_joiners_outside_words_are_dropped():
    text = "\u200cone\u200c \u0301two ❤\ufe0f 👩\u200d💻"
    assert list(utils.tokenize(text)) == preprocessing.strip_non_alphanum(text).split()
    assert list(utils.tokenize(text)) == ["one", "two"]


PROGRAM = """
import sys
from importlib.metadata import version
from gensim.models import Word2Vec
from gensim.models.doc2vec import TaggedDocument
from gensim.parsing.preprocessing import strip_tags
import gensim

model = Word2Vec([gensim.utils.simple_preprocess(strip_tags("<b>one</b> two"))], min_count=1)
print(type(model).__module__, isinstance(model.wv, gensim.models.KeyedVectors), sys.argv[1])
print(version("gensim")[0], __name__)
from gensim.models import LdaModel
from gensim.corpora import Dictionary
print(LdaModel.__module__)
"""


def run_aliased(tmp_path, before):
    (tmp_path / "program.py").write_text(PROGRAM)
    code = f"import runpy, sys; {before}; runpy.run_module('fastembed.alias', run_name='__main__')"
    command = [sys.executable, "-c", code, tmp_path / "program.py", "given"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.stdout.startswith("fastembed.models.word2vec True given\n4 __main__\n"), result
    return result


def test_the_alias_leaves_the_rest_to_gensim(gensim, tmp_path):
    assert run_aliased(tmp_path, "pass").stdout.endswith("gensim.models.ldamodel\n")


def test_the_alias_explains_what_is_missing_without_gensim(tmp_path):
    hide = "import importlib.util as u; f = u.find_spec; "
    hide += "u.find_spec = lambda name, *a: None if name == 'gensim' else f(name, *a)"
    assert "does not cover gensim.models.LdaModel" in run_aliased(tmp_path, hide).stderr
