"""The keys of word2vec and GloVe rows, which have no quoting and no stated encoding."""

import codecs
import re
from collections import Counter
from typing import Any

from fastembed.formats import _rows


class _Unstated(str):
    """A default that can be told from the same word when a caller passes it."""


# gensim's default. Unless the caller insists on it, keys that were cut keep their bytes.
USUAL_ERRORS: str = _Unstated("strict")

_GAPS = " \t"
_LAST_NUMBER = re.compile(r"(.*[^ \t])[ \t]+([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)")
_SPILLED_VALUES = re.compile(r"[ \t][-+]?\d*\.\d\S*[ \t]+[-+]?\d*\.\d|[ \t][-+.\deE]+[ \t]*\r.")
_KEEP_CUT_KEYS = "keep_cut_keys"
_LONG_KEY = 97  # bytes that word2vec.c keeps of a word before its last


def key_errors(errors: str) -> str:
    """Return the error handler that decodes keys."""
    return _KEEP_CUT_KEYS if errors is USUAL_ERRORS else errors


def _keep_cut_key(error: UnicodeError) -> tuple[str | bytes, int]:
    """Escape the start of a character at a key's end, as word2vec.c leaves of a long word.

    Latin-1's "café" only looks so: a short ASCII word and a small accented letter are refused.
    """
    if isinstance(error, UnicodeDecodeError) and error.encoding == "utf-8":
        data, start, end = error.object, error.start, error.end
        before = re.split(rb"\s", data[max(start - _LONG_KEY, 0) : start])[-1]
        is_cut = 0xC2 <= data[start] <= 0xF4 and not data[end : end + 1].strip()
        is_latin = data[end - 1] >= 0xDF and before.isascii() and len(before) < _LONG_KEY
        if is_cut and not is_latin:
            return codecs.lookup_error("surrogateescape")(error)
    raise error


codecs.register_error(_KEEP_CUT_KEYS, _keep_cut_key)


def without_padding(keys: list[str]) -> list[str]:
    """Drop the spaces that only lay a text file out, but none that tell two keys apart."""
    if all(key[0] in _GAPS for key in keys if key.strip(_GAPS)):
        keys = [key.lstrip(_GAPS) or key for key in keys]
    trimmed = [key.rstrip(_GAPS) or key for key in keys]
    if trimmed == keys:
        return keys
    uses = Counter(trimmed)
    return [new if uses[new] == 1 else old for old, new in zip(keys, trimmed, strict=True)]


def first_holding_values(keys: list[str], has_header: bool, has_fractions: bool) -> int | None:
    """Return the row of a key whose end is more likely values than words, as "Apollo 11" is not.

    That is one that ends in several fractions, or one of many that end in what could be a value.
    """
    spaced = [(row, key) for row, key in enumerate(keys) if " " in key or "\t" in key]
    for row, key in spaced:
        if _SPILLED_VALUES.search(key):
            return row
    matches = ((row, _LAST_NUMBER.fullmatch(key)) for row, key in spaced)
    ends = {row: match for row, match in matches if match}
    if len({match[1] for match in ends.values()}) < len(ends):
        return None  # without their numbers, keys would repeat
    likely = [row for row, match in ends.items() if not (has_fractions and match[2].isdecimal())]
    is_common = len(ends) == len(keys) if has_header else 2 * len(likely) >= len(keys)
    return likely[0] if likely and is_common else None


def encode_keys(keys: list[Any], prefix: str, binary: bool) -> list[bytes]:
    """Return the keys as they are written, refusing any that would not read back."""
    encoded = []
    for key in keys:
        data = _as_bytes(prefix) + key if isinstance(key, bytes) else _as_bytes(f"{prefix}{key}")
        if (b" " in data or data.startswith(b"\n")) if binary else b"\n" in data:
            raise ValueError(
                f"a word2vec {'binary' if binary else 'text'} file cannot hold the key {key!r}; "
                f"replace its whitespace, {'write text, ' * binary}or use save, which takes any key"
            )
        encoded.append(data)
    return encoded


def _as_bytes(key: str) -> bytes:
    try:
        return key.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:  # half of a surrogate pair, which JSON can leave
        return key.encode("utf-8", "surrogatepass")


def need_a_tab(keys: list[bytes], has_header: bool) -> bool:
    """Whether a space after these keys would leave a reader in doubt about where they end."""
    spaced = [key for key in keys if b" " in key or b"\t" in key]
    if not has_header and any(_rows.is_number(key.split()[-1]) for key in spaced if key.split()):
        return True
    texts = [key.decode("utf-8", "surrogateescape") for key in keys] if spaced else []
    return without_padding(texts) != texts or first_holding_values(texts, True, False) is not None
