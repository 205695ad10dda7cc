"""Train a classifier from files or a Hub data set: `symneural train` and examples/run_classification.py."""

import json
import math
import random
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import set_seed

from ..data import Corpus, Example, InputError, read_corpus, read_dataset
from ..evaluation.scores import result_labels, score_results
from ..given_trees import split_scores
from ..objectives import MAX_PERMUTATION_LABELS
from ..pipeline_span_explanation import tokenize
from ..rendering.plain import describe_corpus, printable
from .arguments import ClassificationDataArguments, ClassifierArguments, TreeTrainingArguments
from .building import build_classifier, load_config
from .output_folder import prepare_output
from .presets import preset_names
from .sources import choose_split, load_splits
from .trainers import ClassificationTrainer

_OWN_METRICS = ("accuracy", "micro_f1", "macro_f1", "matthews_correlation", "span_f1", "loss")
_HEALTH_ROWS = 256


class LabelledRows(torch.utils.data.Dataset):
    """Token ids and multi-hot labels. Gold spans stay in `examples`, and never reach the model."""

    def __init__(self, examples: Sequence[Example], tokenizer: Any, label2id: dict[str, int], max_length: int) -> None:
        self.examples, self.label2id = examples, label2id
        self.rows: list[dict[str, Any]] = []
        self.truncated = 0
        for first in range(0, len(examples), 1024):
            part = examples[first : first + 1024]
            encoded, cut = tokenize(tokenizer, [example.text for example in part], max_length)
            self.truncated += sum(cut)
            for example, ids, offsets in zip(part, encoded["input_ids"], encoded["offset_mapping"], strict=True):
                given = (
                    {} if example.tree is None else {"given_splits": split_scores(example.tree, example.text, offsets)}
                )
                self.rows.append({"input_ids": ids, **given})

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> dict[str, Any]:
        labels = torch.zeros(len(self.label2id))
        labels[[self.label2id[name] for name in self.examples[index].labels or () if name in self.label2id]] = 1
        return self.rows[index] | {"labels": labels}


def _read_splits(data: ClassificationDataArguments, predict: bool, known: Sequence[str]) -> dict[str, Corpus]:
    """Those of "train", "eval" and "predict" that the flags name, all read before any training."""
    sources: dict[str, str | None] = {"train": data.train_file, "eval": data.validation_file, "predict": data.test_file}
    limits = {"train": data.max_train_samples, "eval": data.max_eval_samples, "predict": data.max_predict_samples}
    splits, names = None, {}
    if data.dataset_name:
        splits = load_splits(data.dataset_name, data.dataset_config_name)
        names = {
            "train": choose_split(splits, data.train_split_name),
            "eval": choose_split(splits, data.validation_split_name, ("validation", "valid", "dev")),
            "predict": choose_split(splits, data.test_split_name, ("test",) * predict),
        }
    corpora = {}
    for role, path in sources.items():
        options: dict[str, Any] = {"known_labels": known, "need_labels": role != "predict"}
        if path:
            corpus = read_corpus(path, data, **options)
        elif splits is not None and names[role]:
            corpus = read_dataset(splits[names[role]], f"{data.dataset_name} ({names[role]})", data, **options)
        else:
            continue
        if role == "train" and data.shuffle_train_dataset:
            random.Random(data.shuffle_seed).shuffle(corpus.examples)
        corpus.examples = corpus.examples[: limits[role]]
        known = list(corpus.label_counts()) if role == "train" else known
        corpora[role] = corpus
    return corpora


def _is_multi_label(train: Corpus, problem_type: str | None) -> bool:
    labels = list(train.label_counts())
    if not labels:
        raise InputError(f"{train.name}: no row has a label in {', '.join(train.label_columns)}.")
    if len(labels) == 1 and not train.multi_label:
        raise InputError(f"{train.name}: every row has the label {labels[0]!r}, so there is nothing to tell apart.")
    if len(labels) > max(50, 0.9 * len(train.examples)) and not train.multi_label:
        raise InputError(
            f"{train.name}: nearly every row has a label of its own in {train.label_columns[0]!r}, as ids or "
            "measurements do. Choose a column of classes with --label_column_name."
        )
    if problem_type == "single_label_classification" and train.multi_label:
        odd = next(example for example in train.examples if len(example.labels or ()) != 1)
        raise InputError(
            f"{train.name}: {odd.text[:60]!r} has {len(odd.labels or ())} labels, but --problem_type says one."
        )
    return train.multi_label or problem_type == "multi_label_classification"


def default_epochs(rows: int, batch_size: int) -> int:
    """About 900 updates, but no fewer than 2 and no more than 30 passes over the data."""
    return min(max(round(900 / math.ceil(rows / batch_size)), 2), 30)


def _scorer(metric_name: str | None, labels: list[str], multi_label: bool) -> Callable[..., dict[str, float]]:
    extra = None
    if metric_name is not None and metric_name not in _OWN_METRICS:
        import evaluate  # slow to import

        try:
            extra = evaluate.load(metric_name, "multilabel" if multi_label and metric_name == "f1" else None)
        except (OSError, ValueError) as error:
            raise InputError(
                f"--metric_name {metric_name} is neither one of {', '.join(_OWN_METRICS)} nor a metric that "
                "`evaluate` can load."
            ) from error

    def encode(names: Sequence[str]) -> Any:
        flags = [int(label in names) for label in labels]
        return flags if multi_label else [*flags, 1].index(1)

    def score(results: Sequence[dict[str, Any]], examples: Sequence[Example]) -> dict[str, float]:
        scores = score_results(results, examples)
        if extra is not None:
            averaged = extra.name in ("f1", "precision", "recall") and (multi_label or len(labels) > 2)
            scores |= extra.compute(
                predictions=[encode(result_labels(result)) for result in results],
                references=[encode(example.labels or ()) for example in examples],
                **({"average": "micro"} if averaged else {}),
            )
        return {name: value for name, value in scores.items() if isinstance(value, int | float)}

    return score


def collapse_warning(scores: dict[str, float], multi_label: bool) -> str | None:
    """What is wrong with a model that has these scores on its own training rows, if anything is."""
    if scores["micro_f1"] < 0.6:
        return (
            f"the decoded labels fit the training rows poorly (micro-F1 {scores['micro_f1']:.2f}). The run is too "
            "short or has collapsed: try more epochs, a lower --length_prior, or --objective grouped."
        )
    if multi_label and scores["word_coverage"] > 0.97:
        return "nearly every word lies in a labelled span, so the spans say little. Try a higher --length_prior."
    return None


def _check_health(trainer: ClassificationTrainer, train: Corpus, say: Callable[[str], None]) -> dict[str, float]:
    """Compare what the loss promises with what decoding gives, on a sample of the training rows."""
    sample = random.Random(0).sample(train.examples, min(len(train.examples), _HEALTH_ROWS))
    results = trainer.explain(sample)
    scores = score_results(results, sample)
    if warning := collapse_warning(scores, trainer.model.config.multi_label):
        say(f"Warning: {warning}")
    # The share of rows that the scores expect to be right, were the labels independent, less the share that are.
    expected = sum(math.prod(label["score"] for label in result["labels"]) for result in results) / len(results)
    kept = {name: scores[name] for name in ("accuracy", "micro_f1", "word_coverage")}
    return {
        f"train_{name}": value for name, value in (kept | {"confidence_gap": expected - scores["accuracy"]}).items()
    }


def _checkpoint_labels(name: str) -> list[str]:
    config = None if name in preset_names() else load_config(name)
    return getattr(config, "label_names", [])


def train_classifier(
    model_args: ClassifierArguments, data_args: ClassificationDataArguments, args: TreeTrainingArguments
) -> dict[str, float]:
    """Read, train, save, score and explain as the arguments say, and return all metrics.

    Training is skipped when there is no training data, or when only `do_eval` or `do_predict` is set.
    """

    def say(message: str) -> None:
        if args.process_index == 0:
            print(printable(message, keep="\n"), file=sys.stderr, flush=True)

    known = _checkpoint_labels(model_args.model_name_or_path)
    training = args.do_train or not (known and (args.do_eval or args.do_predict))
    if training and not (data_args.train_file or data_args.dataset_name):
        raise InputError("Name the training data with --train_file or --dataset_name.")
    checkpoint = prepare_output(args) if training else None
    corpora = _read_splits(data_args, args.do_predict, known)
    if args.do_eval and "eval" not in corpora:
        raise InputError("--do_eval and --eval_strategy need held-out data: pass --validation_file.")
    if args.do_predict and "predict" not in corpora:
        raise InputError("--do_predict needs texts: pass --test_file.")

    if training:
        train = corpora["train"]
        labels, multi_label = list(train.label_counts()), _is_multi_label(train, model_args.problem_type)
        labels = known if set(known) == set(labels) else labels
    else:
        labels, multi_label = known, load_config(model_args.model_name_or_path).multi_label
    for role, corpus in corpora.items():
        say(describe_corpus(corpus, known=labels, multi_label=multi_label if role == "train" else None))

    set_seed(args.seed)
    model, tokenizer = build_classifier(
        model_args.model_name_or_path,
        labels,
        multi_label=multi_label,
        leaf_layers=model_args.leaf_layers,
        **{"given_trees": data_args.tree_column_name is not None} if training else {},
        **model_args.overrides(),
    )
    rows = {
        role: LabelledRows(corpora[role].examples, tokenizer, model.config.label2id, data_args.max_seq_length)
        for role in corpora.keys() & {"train", "eval"}
    }
    most = max((len(example.labels or ()) for part in rows.values() for example in part.examples), default=0)
    if model.config.objective == "full_permutation" and most > MAX_PERMUTATION_LABELS:
        raise InputError(
            f"A row has {most} labels; --objective full_permutation takes at most {MAX_PERMUTATION_LABELS}."
        )
    if training and rows["train"].truncated:
        say(f"  {rows['train'].truncated} training text(s) were cut after {data_args.max_seq_length} tokens.")
    if args.num_train_epochs < 0:
        batch_size = args.train_batch_size * args.gradient_accumulation_steps * args.world_size
        args.num_train_epochs = default_epochs(len(rows["train"]), batch_size) if training else 0
    if data_args.metric_name and "eval" in rows and args.metric_for_best_model in (None, "loss"):
        args.metric_for_best_model = Path(data_args.metric_name).stem
        args.greater_is_better = data_args.metric_name != "loss"

    record: dict[str, Any] = {}
    if training:
        record = {"data": Path(train.name).name, "rows": len(train.examples), "label_counts": train.label_counts()}
    trainer = ClassificationTrainer(
        model,
        args,
        train_dataset=rows.get("train"),
        eval_dataset=rows.get("eval"),
        processing_class=tokenizer,
        record=record,
        score=_scorer(data_args.metric_name, labels, multi_label),
    )
    reports: dict[str, dict[str, float]] = {}
    if training:
        reports["train"] = trainer.fit(checkpoint) | _check_health(trainer, train, say)
    if "eval" in corpora:
        reports["eval"] = trainer.evaluate()
    if "predict" in corpora:
        reports["predict"] = _predict(trainer, corpora["predict"])
    for role, metrics in reports.items():
        trainer.log_metrics(role, metrics)
        trainer.save_metrics(role, metrics)
        if role != "train" and corpora[role].labelled:
            shown = {
                name: metrics[f"{role}_{name}"] for name in ("rows", *_OWN_METRICS[:-1]) if f"{role}_{name}" in metrics
            }
            record.setdefault("scores", {})[Path(corpora[role].name).name] = shown
    if training:
        trainer.publish()
    return {name: value for metrics in reports.values() for name, value in metrics.items()}


def _predict(trainer: ClassificationTrainer, corpus: Corpus) -> dict[str, float]:
    results = trainer.explain(corpus.examples)
    if trainer.is_world_process_zero():
        with (Path(str(trainer.args.output_dir)) / "predictions.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(result) + "\n" for result in results)
    scores = trainer.score(results, corpus.examples) if corpus.labelled else {"rows": len(results)}
    return {f"predict_{name}": value for name, value in scores.items()}
