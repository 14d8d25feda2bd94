"""Opening files, and reading and writing their lines and records."""
