"""How a text becomes words. Vectors remember the rule, and the commands apply it to new text."""

import argparse
from typing import Any

from fastembed.text.splitting import punctuation_in

_FLAGS = ("lowercase", "tokenize", "separators")


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--lowercase", action="store_true", help="lower-case the text")
    splitting = parser.add_mutually_exclusive_group()
    splitting.add_argument("--tokenize", action="store_true", help="keep only letters and digits")
    splitting.add_argument("--separators", help="characters between words (default: whitespace)")


def rule_of(options: argparse.Namespace) -> dict[str, Any]:
    return {name: getattr(options, name) for name in _FLAGS}


def follow(options: argparse.Namespace, model: Any) -> None:
    """Fill in what the flags leave open from the rule that the model's words were split by."""
    rule = model.wv.text_splitting
    if own := {name: True for name in _FLAGS if getattr(model, name, False)}:  # a pooler's
        rule = (rule or {}) | own
    if rule is None:
        rule = {} if any(rule_of(options).values()) else _shown_by(model.wv.index_to_key)
    options.lowercase = options.lowercase or bool(rule.get("lowercase"))
    if not (options.tokenize or options.separators):
        options.tokenize, options.separators = bool(rule.get("tokenize")), rule.get("separators")


def _shown_by(keys: list[Any]) -> dict[str, Any]:
    """Return a rule for vectors whose file holds none, as word2vec's and fastText's cannot.

    If no key has a capital, lower-casing changes only words that would have been unknown. The
    same goes for splitting at punctuation, if no key has any.
    """
    letters = "".join({*"".join(key for key in keys if isinstance(key, str) and key != "</s>")})
    if not any(map(str.isalpha, letters)):  # these are ids, and a part of one is another id
        return {}
    return {"lowercase": letters == letters.lower(), "tokenize": not punctuation_in(letters)}
