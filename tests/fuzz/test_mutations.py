"""The fuzzer's checks on a few seeded mutations, with no sanitizer."""

import pickle
from functools import cache

import pytest
from fuzz import parsers
from hypothesis import given, settings
from hypothesis import strategies as st

from fastembed import KeyedVectors

PIECES = st.binary(max_size=3) | st.sampled_from([b"0", b"-1", b"9" * 12, b"\xff" * 4, b"null"])
EDITS = st.lists(st.tuples(st.integers(0, 2**16), st.integers(0, 4), PIECES), max_size=3)


@cache
def samples(name):
    return parsers.PARSERS[name].samples()


@pytest.mark.parametrize("name", parsers.PARSERS)
@settings(max_examples=200)
@given(st.integers(0, 1000), EDITS)
def test_a_damaged_file_is_refused_or_safe_to_use(name, tmp_path, which, edits):
    if name == "gensim":
        pytest.importorskip("gensim")
    data = bytearray(samples(name)[which % len(samples(name))])
    for place, length, piece in edits:
        data[place % len(data) : place % len(data) + length] = piece
    parsers.check(name, bytes(data), tmp_path / "file")


@pytest.mark.parametrize("nest", [pickle.TUPLE1, pickle.DUP + pickle.TUPLE2], ids=["deep", "wide"])
def test_a_pickled_key_that_is_too_large_to_hash_is_refused(tmp_path, nest):
    key = pickle.NONE + nest * 500_000
    (tmp_path / "file").write_bytes(b"\x80\x02}" + key + pickle.NONE + pickle.SETITEM + pickle.STOP)
    with pytest.raises(ValueError, match="damaged pickle: its tuples"):
        KeyedVectors.load(tmp_path / "file")
