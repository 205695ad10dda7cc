"""`make check-gpu`: train and explain on a GPU with each recipe and precision, compare with the CPU, and time it.

It downloads nothing. The encoders have random weights, so the scores are only good for comparing the devices.
"""

import sys
import tempfile
import time
import warnings
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tiny import PHRASES, TINY_ENCODER, make_tokenizer, new_requests, request_rows, save_encoder
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline
from transformers.utils import logging

import symneural
from symneural.messages import ModelWarning

MINILM = {"vocab_size": 30522, "hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12}
ENCODERS = {"tiny": TINY_ENCODER, "MiniLM's size": MINILM | {"intermediate_size": 1536}}
RECIPES = ("reasons", "values")
# The type of the weights in prediction, the flags for training, and how far a probability may be from the CPU's.
PRECISIONS = {
    "float32": (torch.float32, {}, 0.002),
    "bf16": (torch.bfloat16, {"bf16": True}, 0.1),
    "fp16": (torch.float16, {"fp16": True}, 0.02),
}
# Rounding may move a cut or a span that is a close call, and training goes another way from there.
LEAST_SAME, MOST_F1_LOST = 0.9, 0.1
BATCH_SIZE = 64
LINE = "{:14} {:8} {:8} {:>6} {:>7} {:>5} {:>8} {:>8}  {}"


class Outcome(NamedTuple):
    f1: float  # of the model that was trained on the device
    f1_on_cpu: float  # of one that was trained on the CPU, in float32
    same: float  # the share of texts for which the first gives the same labels, spans and probabilities on both
    speed: float  # texts a second
    plain_speed: float

    @property
    def passes(self):
        return self.same >= LEAST_SAME and self.f1 >= self.f1_on_cpu - MOST_F1_LOST


def train(encoder, recipe, folder, rows, steps, **flags):
    """Returns the micro-F1 on new rows."""
    flags |= {"model_name_or_path": encoder, "recipe": recipe, "max_steps": steps, "save_strategy": "no"}
    with warnings.catch_warnings(action="ignore", category=ModelWarning):
        explain = symneural.train(list(request_rows(rows)), output_dir=folder, verbose=False, **flags)
    if not all(weight.isfinite().all() for weight in explain.model.parameters()):
        return float("nan")
    return symneural.evaluate(explain, list(new_requests(rows, seed=1)), verbose=False)["micro_f1"]


def load(task, folder, device, dtype, **settings):
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=dtype, **settings)
    return pipeline(task, model, tokenizer=AutoTokenizer.from_pretrained(folder), device=device, batch_size=BATCH_SIZE)


def share_the_same(first, second, texts, tolerance):
    def answers(explain):
        spans = [{(span["label"], span["start"], span["end"]) for span in row["spans"]} for row in explain(texts)]
        return np.array(spans), np.array([list(row.values()) for row in explain.probabilities(texts)])

    (spans, scores), (other_spans, other_scores) = answers(first), answers(second)
    return float(np.mean((spans == other_spans) & (np.abs(scores - other_scores).max(1) <= tolerance)))


def texts_a_second(run, texts):
    run(texts[:BATCH_SIZE])  # to warm up
    start = time.perf_counter()
    run(texts)  # its results are on the host, so the device has finished
    return len(texts) / (time.perf_counter() - start)


def check(device, work, encoders=ENCODERS, recipes=RECIPES, precisions=PRECISIONS, rows=512, steps=60):
    """Print a line for each case, and return their outcomes."""
    print(LINE.format("Encoder", "Recipe", "Type", "F1", "CPU's", "Same", "Texts/s", "Plain", ""))
    place = {"use_cpu": device == "cpu", "use_mps": device == "mps"}
    texts, outcomes = [row["text"] for row in new_requests(rows, seed=2)], []
    for name, recipe in product(encoders, recipes):
        encoder = save_encoder(work / name / "encoder", make_tokenizer("wordpiece"), **ENCODERS[name])
        f1_on_cpu = train(encoder, recipe, work / name / recipe / "cpu", rows, steps, use_cpu=True)
        for precision in precisions:
            (dtype, flags, tolerance), folder = PRECISIONS[precision], work / name / recipe / precision
            f1 = train(encoder, recipe, folder, rows, steps, **place, **flags)
            explain = load("span-explanation", folder, device, dtype)
            same = share_the_same(explain, load("span-explanation", folder, "cpu", torch.float32), texts, tolerance)
            plain = load("text-classification", encoder, device, dtype, num_labels=len(PHRASES))
            outcome = Outcome(f1, f1_on_cpu, same, texts_a_second(explain, texts), texts_a_second(plain, texts))
            cells = map(format, outcome, (".3f", ".3f", ".0%", ".0f", ".0f"))
            print(LINE.format(name, recipe, precision, *cells, "ok" if outcome.passes else "FAILED"), flush=True)
            outcomes.append(outcome)
    return outcomes


def main(device):
    found = torch.accelerator.current_accelerator(check_available=True)
    if found is None or found.type != device:
        sys.exit(f"No GPU: torch {torch.__version__} finds no {device} device here, so nothing was checked.")
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    print(f"torch {torch.__version__} on {torch.cuda.get_device_name() if device == 'cuda' else device}")
    with tempfile.TemporaryDirectory() as work:
        if failed := sum(not outcome.passes for outcome in check(device, Path(work))):
            sys.exit(f"{failed} case(s) differ too much from the CPU.")


if __name__ == "__main__":
    main(sys.argv[1])
