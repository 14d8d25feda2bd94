"""From what a user has to sentences of ids. `open.open_corpus` is the one way in."""
