"""What exists only so that programs for gensim and fastText run unchanged."""
