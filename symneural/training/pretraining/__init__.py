"""Get a Fast-R2D2 backbone: pretrain one on raw text, or convert the authors' checkpoint."""

from .pretraining import Sentences, learn_tokenizer, pretrain

__all__ = ["Sentences", "learn_tokenizer", "pretrain"]
