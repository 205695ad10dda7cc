"""`Trainer` for tree models."""
