"""The networks that `hub.old_formats` hands out."""

from .conditional_heads import AdditiveHead, ConditionalHead
from .phrase_parser import PhraseParser
from .reason_head import ReasonHead

__all__ = ["HEADS", "PhraseParser"]

HEADS = {"additive": AdditiveHead, "conditional": ConditionalHead, "word_reasons": ReasonHead}
