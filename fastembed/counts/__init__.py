"""Count models: co-occurrences, TF-IDF, PPMI and their truncated SVD."""

from typing import TYPE_CHECKING

from fastembed._base import lazy
from fastembed.counts.cooccurrences import Cooccurrences
from fastembed.counts.reduction import svd
from fastembed.counts.sparse import SparseVectors
from fastembed.counts.terms import term_document
from fastembed.counts.weighting import ppmi

if TYPE_CHECKING:
    from fastembed.counts.lsa import LSA as LSA
    from fastembed.counts.tfidf import Tfidf as Tfidf

__all__ = ["Cooccurrences", "SparseVectors", "ppmi", "svd", "term_document"]

lazy.export_estimators(__name__, LSA="fastembed.counts.lsa", Tfidf="fastembed.counts.tfidf")
