"""Correct a model with rules on words, and see what they would change."""

from .editing import rules

__all__ = ["rules"]
