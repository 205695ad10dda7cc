"""The classifiers that users try first: TF-IDF, a regression on a frozen encoder, and a fine-tuned encoder."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_union
from sklearn.preprocessing import MultiLabelBinarizer, normalize
from sklearn.svm import LinearSVC
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer, set_seed

from modeling_symneural.backbones.encoder_passes import length_blocks
from symneural.data import Example
from symneural.training.models.configuring import load_start
from symneural.training.models.languages import for_language

from .encoders import fit_plain, label_names, plain_encoder, scores_of_labels

_FINE_TUNING_STEPS = 375
_MANY_ROWS = 20_000  # with more, fine-tuning takes one whole epoch
_MANY_WORDS, _LONG_TEXT_EPOCHS = 100, 3  # with more words in a text, it takes the `Trainer`'s usual epochs


def _texts(examples: Sequence[Example]) -> list[str]:
    return [example.text for example in examples]


def _multi_label(train: Sequence[Example]) -> bool:
    return any(len(example.labels or ()) != 1 for example in train)


def _predict(model: Any, train: Sequence[Example], inputs: Any, held_out_inputs: Any) -> list[Sequence[str]]:
    """Fit a scikit-learn classifier. With several labels there is one for each."""
    labels = [example.labels or () for example in train]
    if not _multi_label(train):
        return [[label] for label in model.fit(inputs, [label for (label,) in labels]).predict(held_out_inputs)]
    coding = MultiLabelBinarizer()
    fitted = OneVsRestClassifier(model).fit(inputs, coding.fit_transform(labels))
    return coding.inverse_transform(fitted.predict(held_out_inputs))


def tf_idf(train: Sequence[Example], held_out: Sequence[Example], folder: Path, seed: int) -> dict[str, float]:
    """A linear SVM on word 1- and 2-grams and character 2- to 5-grams. With several labels its classes are balanced."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    features = make_union(words, TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True))
    inputs = features.fit_transform(_texts(train))
    svm = LinearSVC(class_weight="balanced" if _multi_label(train) else None, random_state=seed)
    predicted = _predict(svm, train, inputs, features.transform(_texts(held_out)))
    return scores_of_labels(predicted, held_out)


class MeanPooled(nn.Module):
    """MiniLM, the mean of its top layer, and a linear head."""

    def __init__(self, num_labels: int, multi_label: bool, train: Sequence[Example]) -> None:
        """It takes the multilingual MiniLM where symneural does."""
        super().__init__()
        name = for_language(load_start("default"), _texts(train)).config.backbone_config.source_model
        self.encoder, self.tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
        self.head, self.multi_label = nn.Linear(self.encoder.config.hidden_size, num_labels), multi_label

    def means(self, input_ids: Tensor, attention_mask: Tensor) -> Tensor:
        blocks, means = length_blocks(attention_mask.sum(1).cpu().numpy()), []
        embeds = self.encoder.get_input_embeddings()(input_ids)
        for block in blocks:
            mask = attention_mask[block]
            states = self.encoder(inputs_embeds=embeds[block], attention_mask=mask).last_hidden_state
            means.append((states * mask[..., None]).sum(1) / mask.sum(1, keepdim=True))
        return torch.cat(means)[np.argsort(np.concatenate([rows for rows, _ in blocks]))]

    @torch.no_grad()
    def embed(self, examples: Sequence[Example]) -> Tensor:
        texts, parts = _texts(examples), []
        for first in range(0, len(texts), 256):
            batch = self.tokenizer(texts[first : first + 256], padding=True, truncation=True, max_length=512)
            parts.append(self.means(torch.tensor(batch.input_ids), torch.tensor(batch.attention_mask)))
        return torch.cat(parts)

    def forward(self, input_ids: Tensor, attention_mask: Tensor, labels: Tensor) -> dict[str, Tensor]:
        logits = self.head(self.means(input_ids, attention_mask))
        if self.multi_label:
            return {"loss": nn.functional.binary_cross_entropy_with_logits(logits, labels) * logits.shape[1]}
        return {"loss": nn.functional.cross_entropy(logits, labels)}


def regression(train: Sequence[Example], held_out: Sequence[Example], folder: Path, seed: int) -> dict[str, float]:
    """On the normalised mean of frozen MiniLM's top layer. `pass_seconds` is for one pass over the training texts."""
    encoder, start = MeanPooled(1, False, train).eval(), time.process_time()
    inputs = normalize(encoder.embed(train).numpy())
    seconds = time.process_time() - start
    model = LogisticRegression(C=30 if _multi_label(train) else 10, max_iter=1000)
    predicted = _predict(model, train, inputs, normalize(encoder.embed(held_out).numpy()))
    return scores_of_labels(predicted, held_out) | {"pass_seconds": seconds}


def fine_tuned(train: Sequence[Example], held_out: Sequence[Example], folder: Path, seed: int) -> dict[str, float]:
    """All of MiniLM at 1e-4 under a mean-pooled head at 1e-2. With many rows, one epoch of the stock classifier."""
    start = time.process_time()
    if len(train) > _MANY_ROWS:
        schedule = {"num_train_epochs": 1, "train_sampling_strategy": "group_by_length", "seed": seed}
        return plain_encoder(train, held_out, folder, schedule) | {"cpu_seconds": time.process_time() - start}
    set_seed(seed)
    names = label_names(train)
    model = MeanPooled(len(names), _multi_label(train), train)
    groups = [{"params": model.encoder.parameters(), "lr": 1e-4}, {"params": model.head.parameters(), "lr": 1e-2}]
    long_texts = np.mean([len(text.split()) for text in _texts(train)]) > _MANY_WORDS
    length = {"num_train_epochs": _LONG_TEXT_EPOCHS} if long_texts else {"max_steps": _FINE_TUNING_STEPS}
    if model.encoder.config.num_hidden_layers > 6:  # each step takes twice as long
        length = {"num_train_epochs": 4}
    fit_plain(model, model.tokenizer, train, folder, length | {"seed": seed}, groups)
    costs = {"cpu_seconds": time.process_time() - start}
    logits = model.head(model.embed(held_out)).detach().numpy()
    chosen = logits > 0 if model.multi_label else logits == logits.max(1, keepdims=True)
    return scores_of_labels([[names[label] for label in np.flatnonzero(row)] for row in chosen], held_out) | costs


PLAIN_CLASSIFIERS: dict[str, Callable[[Sequence[Example], Sequence[Example], Path, int], dict[str, float]]] = {
    "tf-idf": tf_idf,
    "regression": regression,
    "fine-tuned": fine_tuned,
}
