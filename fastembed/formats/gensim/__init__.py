"""Reading gensim's saved objects without running them, and making its objects from ours."""
