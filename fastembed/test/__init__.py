"""gensim's path to the toy corpus and temporary files of its tutorials."""

from fastembed.test import utils

__all__ = ["utils"]
