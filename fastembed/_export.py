"""`export`: an encoder or word vectors, for programs that do not have fastembed."""

import os
import re
from typing import Any

import numpy as np

from fastembed.formats import model2vec
from fastembed.models.encoder import TextEncoder, splitter_for
from fastembed.vectors.coverage import vectors_of

_NO_TEXT = re.compile("[\ud800-\udfff]")  # bytes that could not be decoded


def export(model: Any, folder: str | os.PathLike[str]) -> list[str]:
    """Write an encoder or word vectors as a folder that Model2Vec and sentence-transformers load.

    There, a text's vector is the mean of its known words' rows, at unit length.

    Parameters
    ----------
    model : TextEncoder, KeyedVectors or model
        What to export. Its rule for splitting texts goes with it.
    folder : path
        A local folder that is new or empty.

    Returns
    -------
    list of str
        What the format cannot hold, so that some texts get other vectors there. The folder's
        config.json has the same list.

    Examples
    --------
    >>> import tempfile
    >>> encoder = TextEncoder(tokenize="letters", sublinear_tf=False).fit(["A cat.", "The dog."])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     export(encoder, folder)
    []
    """
    if is_encoder := isinstance(model, TextEncoder):
        model._check_fitted()
    wv = vectors_of(model)
    if (splitter := splitter_for(wv)).tokenizer is not None:
        raise ValueError(
            "the words were split by a Python function, which the format cannot hold; "
            "train on text with spaces between its words"
        )
    index = model._known_words() if is_encoder else wv.key_to_index
    words = [key for key in index if isinstance(key, str) and not _NO_TEXT.search(key)]
    if not words:
        raise ValueError("the format holds words, and none of these keys is a string")
    differences = {
        f"{len(index) - len(words):,} keys are no text, and are left out": len(words) < len(index),
        "there is no stemmer, so only the forms of a word that training saw are known": (
            is_encoder and model.language
        ),
        "a word that is n times in a text counts n times, and not 1 + ln n; train with "
        "sublinear_tf=False to avoid that": is_encoder and model.sublinear_tf,
        "there are no subwords, so unseen words are skipped": getattr(wv, "bucket", 0),
        "URLs, joined emoji, styled or invisible characters, and elisions such as l'eau are split "
        "differently; train with tokenize='letters' to avoid that": splitter.tokenize == 1,
        "quotes do not protect a separator": splitter.quotes,
    }
    limits = [text for text, applies in differences.items() if applies]
    rule = model2vec.tokenizer_rule(splitter.lowercase, splitter.tokenize, splitter.separators)
    rows = np.asarray(wv.vectors)[[index[word] for word in words]]
    model2vec.write(folder, words, rows, rule, limits)
    return limits
