"""Ids to vectors: the plan, its tables, and the trainer that runs it."""
