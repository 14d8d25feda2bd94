"""What ``import fasttext`` finds once `fastembed.alias` has put this folder on the path."""

import sys

from fastembed import fasttext

sys.modules["fasttext"] = fasttext
sys.modules["fasttext.FastText"] = fasttext.FastText
sys.modules["fasttext.util"] = sys.modules["fasttext.util.util"] = fasttext.util
