"""Trained or loaded vectors: storage, search and evaluation."""
