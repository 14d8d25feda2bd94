"""Damaged .bin and .ftz files, and the older forms that gensim's test data has."""

import io
import struct

import numpy as np
import pytest
from corpora import labelled
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastembed import fasttext
from fastembed.models.fasttext import load_facebook_model, save_facebook_model


@pytest.fixture(scope="module", params=["bin", "ftz"])
def content(request):
    lines = io.StringIO("\n".join(map(" ".join, labelled(3))))
    model = fasttext.train_supervised(lines, dim=3, wordNgrams=2, maxn=3, bucket=20, loss="hs")
    if request.param == "ftz":
        model.quantize(cutoff=25, qnorm=True, qout=True)
    model.save_model(file := io.BytesIO())
    return file.getvalue()


@given(st.data())
def test_a_truncated_file_is_named(content, tmp_path, data):
    (tmp_path / "cut").write_bytes(content[: data.draw(st.integers(0, len(content) - 1))])
    with pytest.raises(EOFError, match=r"cut is (truncated|empty)"):
        fasttext.load_model(tmp_path / "cut")


@pytest.mark.parametrize("value", [0, 1, 127, 255])
def test_any_changed_byte_gives_a_clear_error_or_a_working_model(content, value):
    refused = 0
    for place in range(min(len(content), 700)):
        damaged = content[:place] + bytes([value]) + content[place + 1 :]
        try:
            model = fasttext.load_model(io.BytesIO(damaged))
            assert np.isfinite(model.predict("é0w1 日3", -1, 0, "replace")[1]).all()
        except (ValueError, EOFError) as error:
            assert "; " in str(error)  # the remedy
            refused += 1
    assert refused > 9


def test_a_header_that_promises_terabytes_allocates_nothing(tmp_path):
    header = struct.pack(
        "<14id", 793712314, 12, 60000, 5, 5, 5, 5, 1, 2, 2, 2**31 - 1, 3, 6, 100, 0
    )
    dictionary = struct.pack("<3i2q2sqb", 1, 1, 0, 1, -1, b"a", 1, 0)
    (path := tmp_path / "huge").write_bytes(
        header + dictionary + struct.pack("<?2q", 0, 2**31, 60000)
    )
    for file in (path, io.BytesIO(path.read_bytes())):
        with pytest.raises(EOFError, match="truncated"):
            fasttext.load_model(file)


def test_a_classifier_is_not_for_gensims_class(content):
    with pytest.raises(NotImplementedError, match="load_model"):
        load_facebook_model(io.BytesIO(content))


@pytest.mark.parametrize(
    "name", ["lee_fasttext", "lee_fasttext_new", "crime-and-punishment", "non_ascii_fasttext"]
)
def test_every_version_reads_as_in_gensim_which_reads_ours(gensim, tmp_path, name):
    from gensim.test.utils import datapath

    ours, same = load_facebook_model(path := datapath(f"{name}.bin")), fasttext.load_model(path)
    save_facebook_model(ours, tmp_path / "ours.bin")
    words = [*(word for word in ours.wv.index_to_key if word != "</s>"), "unseen", "ночь"]
    assert_allclose(ours.wv[words], [same[word] for word in words], atol=1e-6)
    for file in (path, str(tmp_path / "ours.bin")):
        theirs = gensim.models.fasttext.load_facebook_vectors(file)
        assert_allclose(ours.wv[words], theirs[words], atol=1e-5)
