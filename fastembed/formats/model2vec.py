"""Writing a folder that both Model2Vec and sentence-transformers load."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from fastembed.formats import native

_LETTER = r"[\p{L}\p{M}\p{N}]"
_RUN = rf"{_LETTER}[\p{{L}}\p{{M}}\p{{N}}\x{{200C}}\x{{200D}}]*"
_INSIDE = r"_+|'(?=[\p{L}\p{M}])|(?<=[0-9])\.(?=\d)|(?<=[0-9]),(?=[0-9]{3}(?![0-9]))"
_EMOJI = r"[\x{231A}-\x{23FF}\x{2600}-\x{27BF}\x{2B00}-\x{2B55}\x{1F000}-\x{1FAFF}]"
_WORD = rf"[#@]?{_RUN}(?:(?:{_INSIDE}){_RUN})*|{_EMOJI}"
_MODULES = (("StaticEmbedding", "."), ("Normalize", "1_Normalize"))


def tokenizer_rule(lowercase: bool, tokenize: bool | str, separators: str | None) -> dict[str, Any]:
    """Return a splitter's rule in the format of the `tokenizers` library, as nearly as can be."""
    steps: list[dict[str, Any]] = [{"type": "Lowercase"}] * lowercase
    if tokenize == 1:
        steps += [
            {"type": "NFC"},
            {"type": "Replace", "pattern": {"String": "\u2019"}, "content": "'"},
        ]
    if tokenize:
        word = _WORD if tokenize == 1 else _RUN
    elif separators is None:
        word = r"[^\s\x{0}\x{1C}-\x{1F}]+"
    else:
        word = "[^" + "".join(f"\\x{{{ord(gap):X}}}" for gap in separators + "\r\n\0") + "]+"
    split = {"type": "Split", "pattern": {"Regex": word}, "behavior": "Removed", "invert": True}
    return {"normalizer": {"type": "Sequence", "normalizers": steps}, "pre_tokenizer": split}


def write(
    folder: str | os.PathLike[str], words: list[str], rows: np.ndarray, rule: Any, limits: list[str]
) -> None:
    """Write a row for each word. The folder appears whole, or not at all."""
    if (target := Path(folder)).exists() and (not target.is_dir() or any(target.iterdir())):
        raise FileExistsError(f"{folder} exists and is no empty folder; remove it, or name another")
    if not (parent := target.absolute().parent).is_dir():
        raise FileNotFoundError(f"there is no folder {parent} to export into; make it first")
    numbers, unknown = {word: number for number, word in enumerate(words, 1)}, "[UNK]"
    while unknown in numbers:
        unknown = f"[{unknown}]"
    model = {"type": "WordLevel", "vocab": {unknown: 0} | numbers, "unk_token": unknown}
    # Model2Vec drops the unknown token and sentence-transformers keeps it, so its row is zero.
    rows = np.vstack([np.zeros((1, rows.shape[1])), rows], dtype=np.float32)
    files = {
        "tokenizer.json": {"version": "1.0", "added_tokens": [], **rule, "model": model},
        "config.json": {"normalize": True, "max_length": None, "limits": limits},
        "modules.json": [
            {"idx": at, "name": str(at), "path": path, "type": f"sentence_transformers.models.{x}"}
            for at, (x, path) in enumerate(_MODULES)
        ],
    }
    with tempfile.TemporaryDirectory(prefix=".export-", dir=parent) as scratch:
        (draft := Path(scratch, "draft")).mkdir()
        (draft / _MODULES[1][1]).mkdir()
        native.save(
            draft / "model.safetensors", native.Contents("Model2Vec", {}, {"embeddings": rows})
        )
        for name, contents in files.items():
            (draft / name).write_text(json.dumps(contents), "utf-8")
        if target.exists():
            target.rmdir()  # Windows renames nothing on to a folder
        draft.rename(target)
