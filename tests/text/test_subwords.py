"""fastText's hashing against a plain Python statement of it."""

from hypothesis import given
from hypothesis import strategies as st

from fastembed.models.fasttext import ft_ngram_hashes
from fastembed.text._ngrams import Dictionary, character_ngram_texts, token_hash

WORDS = st.text(st.characters(min_codepoint=33, codec="utf-8"), max_size=9)


def fnv(data):
    code = 2166136261
    for byte in data:
        code = (code ^ (byte if byte < 128 else byte + 0xFFFFFF00)) * 16777619 % 2**32
    return code


def ngrams(word, shortest, longest):
    text = f"<{word}>"
    spans = [(i, i + n) for i in range(len(text)) for n in range(max(shortest, 1), longest + 1)]
    lone_brackets = (0, 1), (len(text) - 1, len(text))
    return [text[i:j].encode() for i, j in spans if j <= len(text) and (i, j) not in lone_brackets]


def test_known_hashes():
    hashes = [token_hash(token.encode()) for token in ("a", "é", "</s>")]
    assert hashes == [3826002220, 1023043777, 3617362777]
    features, _ = Dictionary([], [], b"#", 0, 0, 2, 2_000_000).encode([b"new york"])
    assert features.values[0] >> 1 == 877521


@given(WORDS, st.integers(0, 4), st.integers(0, 7), st.integers(1, 2**31 - 1))
def test_character_ngrams(word, shortest, longest, buckets):
    expected = ngrams(word, shortest, longest)
    assert character_ngram_texts(word.encode(), shortest, longest, buckets) == expected
    assert ft_ngram_hashes(word, shortest, longest, buckets) == [fnv(g) % buckets for g in expected]


def test_a_line_has_words_subwords_and_bigrams_but_no_labels():
    dictionary = Dictionary([b"</s>", b"a"], [b"good"], b"#", 3, 3, 2, 1000)
    features, labels = dictionary.encode([b"", b" #x a\0good\n\rb"])
    bucket = {token: 2 * (fnv(token) % 1000) + 1 for token in (b"<a>", b"<b>")}
    assert labels.split() == [[], [0]]
    empty, line = features.split()
    assert (empty, line[:4], len(line)) == ([0], [2, bucket[b"<a>"], bucket[b"<b>"], 0], 6)
    assert [dictionary.find(token) for token in (b"a", b"good", b"", b"a\0good")] == [1, 2, -1, -1]


@given(
    st.lists(WORDS | st.text("ab<>/s", max_size=33) | st.just("</s>"), max_size=9),
    st.integers(1, 30),
    st.integers(1, 4),
    st.integers(1, 17),
    st.sampled_from([1, 2, 2_000_000, 2**31 - 1]) | st.integers(1, 2**31 - 1),
)
def test_a_long_line_has_its_words_ngrams(level, words, repeats, shortest, longest, buckets):
    line = " ".join(words * repeats).encode()
    features, _ = Dictionary([], [], b"", shortest, longest, 1, buckets).encode([line])
    grams = [gram for x in words if x and x != "</s>" for gram in ngrams(x, shortest, longest)]
    assert sorted(features.values >> 1) == sorted([fnv(x) % buckets for x in grams] * repeats)
