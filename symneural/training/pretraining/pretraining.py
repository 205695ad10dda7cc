"""Self-supervised Fast-R2D2: `symneural pretrain` and examples/run_pretraining.py."""

import hashlib
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
from transformers import PreTrainedTokenizerFast, set_seed

from modeling_symneural.text.tokenizing import MAX_TOKENS

from ...data import InputError
from ...data.raw_text import Batch
from ...loading import load_tokenizer
from ..arguments import BATCH_TOKENS, PretrainerArguments, PretrainingDataArguments, TreeTrainingArguments
from ..limits import check_flags, use_one_gpu
from ..loop.trainers import PretrainingTrainer
from ..models.building import build_pretrainer
from ..models.presets import preset_names
from ..notices import say
from ..storage.output_folder import holding_output, prepare_output
from .text_sources import Batches, Sentences, open_sources

_TOKENIZER_SENTENCES = 1_000_000
_UNIGRAM_BATCHES = 2000


def learn_tokenizer(sentences: Iterable[str], vocab_size: int) -> Any:
    """Byte-level BPE: it has no unknown token, and every process learns the same one from the same text."""
    if vocab_size <= 257:
        raise InputError(f"--vocab_size must be above 257, the bytes and padding alone; not {vocab_size}.")
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    tokenizer.decoder = decoders.ByteLevel()
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size, special_tokens=["<pad>"], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator(islice(sentences, _TOKENIZER_SENTENCES), trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, pad_token="<pad>", model_max_length=MAX_TOKENS, split_special_tokens=True
    )


def _token_counts(batches: Iterable[Batch], vocab_size: int) -> np.ndarray:
    counts = np.zeros(vocab_size)
    for batch in batches:
        np.add.at(counts, np.concatenate(batch), 1)
    return counts


def pretrain(
    model_args: PretrainerArguments, data_args: PretrainingDataArguments, args: TreeTrainingArguments
) -> dict[str, float]:
    """Train, save and score a backbone as the arguments say, and return all metrics."""
    with holding_output(args):
        return _pretrain(model_args, data_args, args)


def _pretrain(
    model_args: PretrainerArguments, data_args: PretrainingDataArguments, args: TreeTrainingArguments
) -> dict[str, float]:
    args.default_batch = data_args.max_batch_tokens is None
    check_flags(args, pretraining=True)
    use_one_gpu(args, "run_pretraining.py")
    checkpoint = prepare_output(args)
    if data_args.streaming and args.max_steps <= 0:
        raise InputError("--streaming needs --max_steps, as the length of the text is not known.")
    if model_args.tokenizer_name and model_args.vocab_size:
        raise InputError("Pass either --tokenizer_name or --vocab_size, not both.")
    train_text, held_out_text = open_sources(data_args)
    if args.do_eval and held_out_text is None:
        raise InputError("--do_eval and --eval_strategy need held-out text: pass --validation_file.")

    tokenizer = None
    if model_args.vocab_size:
        tokenizer = learn_tokenizer(train_text, model_args.vocab_size)
    elif model_args.tokenizer_name:
        tokenizer = load_tokenizer(model_args.tokenizer_name)
    set_seed(args.seed)
    name = model_args.model_name_or_path
    model, tokenizer = build_pretrainer(
        name, tokenizer=tokenizer, embeddings_from=model_args.embeddings_from, **model_args.overrides()
    )

    def batches(text: Sentences) -> Batches:
        return Batches(text, tokenizer, data_args.max_seq_length, data_args.max_batch_tokens or BATCH_TOKENS, args.seed)

    train: Any = batches(train_text) if data_args.streaming else list(batches(train_text))
    held_out = None if held_out_text is None else list(batches(held_out_text))
    counts = _token_counts(islice(train, _UNIGRAM_BATCHES if data_args.streaming else None), model.config.vocab_size)
    if not counts.any() or held_out == []:
        raise InputError(f"The {'held-out' if counts.any() else 'training'} data holds no text.")
    unigram = np.log((counts + 0.1) / (counts + 0.1).sum())
    if name in preset_names():  # start at the unigram model, and spend the steps on context
        model.fast_r2d2.decoder.bias.data.copy_(torch.from_numpy(unigram))  # type: ignore[union-attr]
    if not data_args.streaming:
        say(args, f"{sum(map(len, train))} sentences, {counts.sum():.0f} tokens, {len(train)} batches")
    if args.num_train_epochs < 0:
        args.num_train_epochs = 3

    files = [data_args.train_file] if isinstance(data_args.train_file, str) else data_args.train_file or []
    record: dict[str, Any] = {"data": data_args.dataset_name or ", ".join(Path(path).name for path in files)}
    record["digest"] = hashlib.sha256(counts.tobytes()).hexdigest()  # resuming compares it
    trainer = PretrainingTrainer(
        model, args, train_dataset=train, eval_dataset=held_out, processing_class=tokenizer, record=record
    )
    reports = {"train": trainer.fit(checkpoint)}
    if held_out is not None:
        seen = _token_counts(held_out, model.config.vocab_size)
        seen /= seen.sum()
        reports["eval"] = trainer.evaluate() | {
            "eval_unigram_loss": float(-seen @ unigram),
            "eval_unigram_entropy": float(-seen[seen > 0] @ np.log(seen[seen > 0])),
        }
        record["scores"] = {
            "held-out text": {key: reports["eval"][f"eval_{key}"] for key in ("bilm_loss", "unigram_loss")}
        }
    for role, metrics in reports.items():
        trainer.log_metrics(role, metrics)
        trainer.save_metrics(role, metrics)
    trainer.finish_exchanges()
    trainer.publish()
    return {key: value for metrics in reports.values() for key, value in metrics.items()}
