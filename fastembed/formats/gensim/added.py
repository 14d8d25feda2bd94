"""Telling gensim's own attributes from those that a user added to one of its objects."""

import logging
import re
from typing import Any

import numpy as np

from fastembed.formats.gensim.pickles import as_array
from fastembed.formats.native import DAMAGE_ERRORS, Contents

logger = logging.getLogger(__name__)

_GENSIMS_NAMES = """
all_relations alpha batch_words bucket buckets_word burn_in burn_in_alpha callbacks cbow_mean
comment common_terms compatible_hash compute_loss connector_words corpus_count corpus_total_words
corpus_word_count count cum_table dbow_words delimiter dm_concat dm_tag_count doctags docvecs dtype
dv effective_min_count epochs epsilon expandos hash2index hashfxn hs index2entity index2word
index_to_key indices_array indices_set init_range key_to_index kv layer1_size lifecycle_events load
load_fasttext_format load_word2vec_format mapfile_path max_distance max_final_vocab max_n max_rawint
max_vocab_size min_alpha min_alpha_yet_reached min_count min_n min_reduce
model_trimmed_post_training neg_labels negative next_index node_relations norms ns_exponent
null_word num_ngram_vectors offset2doctag phrasegrams progress_per random random_state raw_vocab
regularization_coeff running_training_loss sample scoring seed sg shrink_windows size sorted_vocab
source_lang_vec source_space source_word syn1 syn1neg tagged_docs target_lang_vec target_space
target_word threshold total_train_time train_alpha train_count train_data trainables
translation_matrix vector_size vectors vectors_docs vectors_docs_norm vectors_lockf vectors_ngrams
vectors_ngrams_lockf vectors_ngrams_norm vectors_norm vectors_vocab vectors_vocab_lockf
vectors_vocab_norm vocab vocabulary window word_ngrams workers wv
"""
_OWN = frozenset(_GENSIMS_NAMES.split())


def is_gensims(state: Any) -> bool:
    """Whether these are the attributes of one of gensim's objects. Ours all have private ones."""
    if not isinstance(state, dict):
        return False
    return "_negatives_buffer" in state or not any(re.match("_[^_]", name) for name in state)


def added_attributes(fields: dict[str, Any]) -> dict[str, Any]:
    """Return those of an object's attributes that gensim did not put there."""
    return {name: x for name, x in fields.items() if name not in _OWN and not name.startswith("_")}


def with_added(contents: Contents, fields: dict[str, Any]) -> Contents:
    """Give the contents those added attributes that are data. The others cannot be made unrun."""
    added = contents.settings["added"] = {}
    copies: dict[int, Any] = {}
    for name, value in added_attributes(fields).items():
        try:
            added[name] = _as_data(value, copies)
        except DAMAGE_ERRORS:
            logger.warning("left out the added attribute %r, which needs its own code", name)
    return contents


def _as_data(value: Any, copies: dict[int, Any]) -> Any:
    """Copy text, numbers, arrays and their containers, and each shared part only once."""
    if value is None or isinstance(value, str | bytes | int | float | np.generic):
        return value
    if id(value) not in copies:
        if isinstance(value, dict):
            copy: Any = {_as_data(k, copies): _as_data(v, copies) for k, v in value.items()}
        elif type(value) in (list, tuple, set, frozenset):
            copy = type(value)(_as_data(item, copies) for item in value)
        elif (copy := np.array(as_array(value))).dtype.kind == "O":
            copy.flat = np.fromiter((_as_data(x, copies) for x in copy.flat), object, copy.size)
        copies[id(value)] = copy
    return copies[id(value)]
