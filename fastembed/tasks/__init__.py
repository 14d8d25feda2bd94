"""What is trained: windows, labelled lines, co-occurrences and edges."""
