"""Tell whether a new model is better than an old one, and where they differ."""

from .differences import compare
from .page import render_comparison

__all__ = ["compare", "render_comparison"]
