"""How any task is trained: the session, its threads, its checkpoints and the tuning rules."""
