"""Themes: what people say under each label, and what is changing."""

from .running import themes

__all__ = ["themes"]
