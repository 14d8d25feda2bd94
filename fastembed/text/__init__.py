"""Text to ids: readers, the encoded corpus and the vocabulary."""
