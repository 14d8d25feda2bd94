"""The base classes of the word models, which choose a vocabulary and make a task."""
