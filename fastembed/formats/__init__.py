"""Files to arrays and back. Nothing here knows a model."""
