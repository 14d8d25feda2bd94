"""Count models: co-occurrences, TF-IDF, PPMI and their truncated SVD."""

from fastembed.counts.cooccurrences import Cooccurrences
from fastembed.counts.lsa import LSA
from fastembed.counts.reduction import svd
from fastembed.counts.sparse import SparseVectors
from fastembed.counts.terms import term_document
from fastembed.counts.tfidf import Tfidf
from fastembed.counts.weighting import ppmi

__all__ = ["LSA", "Cooccurrences", "SparseVectors", "Tfidf", "ppmi", "svd", "term_document"]
