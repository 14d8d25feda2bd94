"""gensim's path to the callback base class."""

from fastembed.training.callbacks import CallbackAny2Vec

__all__ = ["CallbackAny2Vec"]
