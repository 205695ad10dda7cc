"""Train a classifier further without losing what it knows."""
