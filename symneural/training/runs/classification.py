"""Train a classifier from files or a Hub data set: `symneural train` and examples/run_classification.py."""

import random
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple, cast

from accelerate.utils import gather_object
from transformers import PrinterCallback, TrainerCallback, set_seed

from modeling_symneural.backbones.text_encoder import TextEncoder
from modeling_symneural.classifier.modeling_symneural import SymNeuralForSequenceClassification
from modeling_symneural.pipeline.familiarity import Familiarity
from modeling_symneural.pipeline.pipeline_span_explanation import SpanExplanationPipeline

from ...data import Corpus, Example, InputError
from ...evaluation.training_rows import are_enough, new_rows, record_training_rows
from ...evaluation.tuning import tune_pipeline
from ..arguments import ClassificationDataArguments, ClassifierArguments, TreeTrainingArguments
from ..continuing.guard import guard_old_classes, old_model_checks
from ..continuing.rehearsal import RehearsingTrainer, rehearsal_texts
from ..loop.trainers import ClassificationTrainer
from ..models.building import Sources, build_model
from ..models.languages import require_readable
from ..notices import say, warn
from ..recipes.described_head import describe_head, label_directions
from ..recipes.head_fitting import FairScores, Prior, calibrate, extend_head, fit_head
from ..recipes.prior_callback import SpanPriorCallback
from ..rows.labelled_rows import LabelledRows
from ..rows.span_rows import has_spans, repeats
from ..rows.splits import Source
from ..run_plan import Run
from ..storage.output_folder import holding_output, remove_checkpoints
from .described import description_rows
from .held_out import beside_baseline
from .ignored_phrases import as_read, describe_ignored, tokenizer_for
from .novelty import familiarity_of, labelled_by
from .planning import resolve_run
from .scoring import OWN_METRICS, chance_f1, choose_best_metric, collapse_warning, health, scorer

_HEALTH_ROWS, _ROWS_OF_A_TEMPERATURE = 256, 100
# For `novelty` after a rehearsal: so many rows stand for a label, and so many rehearsed texts are read in their place.
_ROWS_OF_A_WHOLE_LABEL, _REHEARSED_ROWS = 20, 2000


class TrainedClassifier(NamedTuple):
    """What a run ends with: the model as it was saved, its tokenizer, and all metrics."""

    model: SymNeuralForSequenceClassification
    tokenizer: Any
    metrics: dict[str, float]


def _build_model(run: Run) -> tuple[SymNeuralForSequenceClassification, Any]:
    set_seed(run.args.seed)
    flags = run.model_args
    layers = run.recipe.leaf_layers if flags.leaf_layers is None else flags.leaf_layers
    sources = Sources(layers, flags.word_vectors, flags.max_word_vectors, flags.phrases_file)
    model, tokenizer = build_model(run.start, run.config, sources, run.chosen_settings)
    tokenizer = tokenizer_for(model.config, tokenizer)
    if "train" in run.corpora:
        if not run.model_args.word_vectors:  # a file of vectors is the user's own choice of words
            require_readable(
                model.config.backbone_config, tokenizer, [row.text for row in run.corpora["train"].examples]
            )
        if not run.only_described:
            record_training_rows(model.config, [*run.corpora["train"].examples, *run.parent_rows])
        model.familiarity = None  # `_note_familiar_texts` follows training
        if run.unread.ignore or run.unread.ignore_pattern:
            say(run.args, describe_ignored(run.corpora["train"].examples, run.unread))
    elif model.config.familiarity_shapes:
        model.familiarity = SymNeuralForSequenceClassification.from_pretrained(run.start.name).familiarity
    if run.recipe.tunes_encoder and not run.only_described:
        cast(TextEncoder, model.symneural.backbone.leaves).thaw()
    config, encoder = model.config, run.start.encoder
    if lost := [repr(rule["words"]) for rule in run.start.config.rules or () if rule not in (config.rules or ())]:
        warn(run.args, f"The rules on {', '.join(lost)} are dropped, as they do not fit the new labels or recipe.")
    if encoder and any(name.endswith("Classification") for name in encoder.architectures or ()):
        used, layers = config.backbone_config.leaf_encoder_config["num_hidden_layers"], encoder.num_hidden_layers
        more = f" --leaf_layers {layers} takes them all." if used < layers else ""
        say(
            run.args,
            f"{run.start.name} is a fine-tuned classifier, but its head and its labels are not used. "
            f"{used} of its {layers} layers make the leaves of a new model.{more}",
        )
    taught = config.uses_chart or config.self_supervised_weight or config.given_trees
    if "train" in run.corpora and config.backbone_config.has_chart and not taught:
        say(
            run.args,
            "The parser stays as it is: only the yield head's chart sum or the self-supervised loss trains it.",
        )
    return model, tokenizer


def _make_trainer(run: Run, model: SymNeuralForSequenceClassification, tokenizer: Any) -> ClassificationTrainer:
    args, max_length, label2id = run.args, run.data_args.max_seq_length, model.config.label2id
    if args.label_smoothing_factor and run.task.multi_label:
        raise InputError("--label_smoothing_factor needs exactly one label in each row, as in Transformers.")
    train_rows, eval_rows, record = None, None, {}
    score = scorer(run.data_args.metric_name, run.task)
    if train := run.corpora.get("train"):
        on_spans = run.data_args.train_on_spans
        examples = train.examples + run.neutral + (repeats(train.examples) if on_spans else [])
        examples += [*run.parent_rows, *description_rows(run.descriptions)]
        examples = as_read(examples, run.unread)
        train_rows = LabelledRows(examples, tokenizer, label2id, max_length, on_spans, run.task.multi_label)
        if run.model_args.class_weights:
            train_rows.balance()
        record = {
            "data": Path(train.name).name,
            "rows": len(train.examples) + len(run.parent_rows),
            "label_counts": train.label_counts(),
        }
        if run.only_described:
            record |= {
                "rows": 0,
                "label_counts": dict.fromkeys(train.label_counts(), 0),
                "descriptions": run.descriptions,
            }
        elif run.descriptions:
            record["described_labels"] = len(run.descriptions)
        if on_spans:
            record["rows_with_spans"] = sum(map(has_spans, train.examples))
        if run.teacher:
            taught = sum(example.probabilities is not None for example in train.examples)
            record |= {"teacher": run.teacher.public_name, "taught_rows": taught}
        record["digest"] = train_rows.digest()
        if train_rows.truncated:
            say(args, f"{train_rows.truncated} training text(s) were cut after {max_length} tokens.")
    if held_out := run.corpora.get("eval"):
        examples = as_read(held_out.examples, run.unread)
        eval_rows = LabelledRows(examples, tokenizer, label2id, max_length, multi_label=run.task.multi_label)
    choose_best_metric(args, run.data_args.metric_name, score, run.corpora)
    if args.num_train_epochs < 0:
        batch_size = args.total_batch_size * args.gradient_accumulation_steps
        args.num_train_epochs = 0
        if train_rows:
            once = train_rows.rows[
                : len(run.corpora["train"].examples) + len(run.neutral) + len(run.parent_rows)
            ]  # repeats cost no epoch
            tokens = sum(len(row["input_ids"]) for row in once)
            args.num_train_epochs = run.recipe.epochs_for(len(once), batch_size, tokens)
    shared: dict[str, Any] = {
        "train_dataset": train_rows,
        "eval_dataset": eval_rows,
        "processing_class": tokenizer,
        "record": record,
        "score": score,
    }
    if run.rehearse:
        texts = rehearsal_texts(as_read(run.rehearsed, run.unread), tokenizer, max_length, args.seed)
        return RehearsingTrainer(model, args, texts, **shared)
    prior = SpanPriorCallback() if run.model_args.ramp_priors else SpanPriorCallback(0, 0)
    return ClassificationTrainer(model, args, callbacks=[prior], **shared)


def _describe(run: Run, model: Any) -> str:
    """What the run chose, and why."""
    args, config, backbone = run.args, model.config, model.config.backbone_config
    length = f"{args.max_steps} steps" if args.max_steps > 0 else f"{args.num_train_epochs:g} epoch(s)"
    leaves = "embeddings as leaves"
    if backbone.contextual_leaves:
        state = "frozen" if model.symneural.backbone.leaves.frozen else "fine-tuned"
        leaves = f"{backbone.encoder_depth} layer(s) of {backbone.source_model}, {state}"
    return f"{run.recipe.summary}\n  Objective {config.objective!r}; {leaves}; {length}."


def _pipeline(trainer: ClassificationTrainer) -> SpanExplanationPipeline:
    model, tokenizer = trainer.model.eval(), trainer.processing_class
    return SpanExplanationPipeline(model=model, tokenizer=tokenizer, device=trainer.args.device)


def _lasting_familiarity(run: Run, model: Any) -> Familiarity | None:
    """That of the old model, if the run keeps its classes and its vectors, which are frozen or rehearsed."""
    old, leaves = run.start.classifier, model.symneural.backbone.leaves
    if not (old and run.rehearse and old.backbone_config.contextual_leaves and (leaves.frozen or old.reads_phrases)):
        return None
    if set(old.label_names) != set(run.task.labels):
        return None
    return SymNeuralForSequenceClassification.from_pretrained(run.start.name).familiarity


def _note_familiar_texts(run: Run, trainer: ClassificationTrainer, kept: Familiarity | None) -> None:
    """Every process reads the same rows, and so gets the same values. `kept` is for rows that are too few."""
    pipeline, batch_size = _pipeline(trainer), run.args.per_device_eval_batch_size
    train, old = run.corpora["train"].examples, run.start.classifier
    held_out = run.corpora["eval"].examples if "eval" in run.corpora else []
    fewest = min(run.corpora["train"].label_counts().get(label, 0) for label in run.task.labels)
    if old is not None and fewest < (_ROWS_OF_A_WHOLE_LABEL if run.rehearse else 1):
        # These rows are only a part of what the model knows. The texts that it rehearsed stand for the rest.
        others = random.Random(0).sample(list(run.rehearsed), min(len(run.rehearsed), _REHEARSED_ROWS))
        train = train + labelled_by(pipeline, others, batch_size) if others else []
    trainer.model.familiarity = familiarity_of(pipeline, train, held_out, batch_size) or kept
    if trainer.model.familiarity is None and old is not None and old.familiarity_shapes:
        warn(
            run.args,
            "The model no longer gives `novelty`, or abstains as unfamiliar: these rows do not show all that it knows. "
            "To keep both, train it with its old rows too, or with texts like them in --unlabelled_file.",
        )


def _fit_head(run: Run, trainer: ClassificationTrainer) -> FairScores | None:
    config = trainer.model.to(run.args.device).config  # with --bf16_full_eval, Trainer has not moved it yet
    rows: Any = trainer.train_dataset
    prior = None
    if run.descriptions:
        directions = label_directions(trainer.model, trainer.processing_class, run.descriptions)
        prior = Prior(directions, len(rows) - len(description_rows(run.descriptions)))
    fair = fit_head(trainer.model, rows, prior, find_background="background_label" not in run.chosen_settings)
    # Devices round differently, and a close call must fall one way. Training starts from the first one's weights too.
    config.background_label = gather_object([config.background_label])[0]
    if config.background_label is not None:
        say(
            run.args,
            f"  {config.background_label!r} is the background, given unless a phrase speaks for another.",
        )
    return fair


def _only_describe(run: Run, trainer: ClassificationTrainer) -> dict[str, float]:
    say(
        run.args,
        "There are no rows, so the model comes from the descriptions alone, and its scores are not calibrated. Its "
        f"encoder is {trainer.model.config.backbone_config.source_model}; for another, see --model_name_or_path.",
    )
    describe_head(trainer.model.to(run.args.device), trainer.processing_class, run.descriptions)
    if run.args.should_save:
        remove_checkpoints(str(run.args.output_dir))
    return {"train_descriptions": len(run.corpora["train"].examples)}


def _trusts_folds(run: Run) -> bool:
    """Whether the held-out rows are so few that the folds of the head's fit give a better temperature."""
    few = len(run.corpora["eval"].examples) < _ROWS_OF_A_TEMPERATURE
    return few and run.recipe.fits_head and not run.data_args.tune


def _train(run: Run, trainer: ClassificationTrainer, tune: bool) -> dict[str, float]:
    train = run.corpora["train"].examples
    if run.recipe.summary:
        say(run.args, _describe(run, trainer.model))
    kept = _lasting_familiarity(run, trainer.model)
    with trainer.caching_leaves():
        fair = _fit_head(run, trainer) if run.recipe.fits_head else None
        if run.recipe.extends_head:
            extend_head(trainer.model.to(run.args.device), trainer.train_dataset)
        metrics = trainer.fit(run.checkpoint)
        if fair and (not tune or _trusts_folds(run)) and "logit_temperature" not in run.chosen_settings:
            calibrate(trainer.model, trainer.train_dataset, fair, tuned_encoder=run.recipe.tunes_encoder)
        _note_familiar_texts(run, trainer, kept)
    if run.recipe.tunes_encoder:
        trainer.model.symneural.backbone.leaves.freeze()  # as it will be when it is loaded
    return metrics | _check_health(trainer, random.Random(0).sample(train, min(len(train), _HEALTH_ROWS)))


def _check_health(trainer: ClassificationTrainer, sample: Sequence[Example]) -> dict[str, float]:
    results, config = trainer.explain(sample), trainer.model.config
    scores = trainer.score(results, sample)
    chance = chance_f1(sample, config.nothing_label)
    if config.head == "yield" and (warning := collapse_warning(scores, config.multi_label, config, chance)):
        warn(trainer.args, warning)
    return health(results, scores)


def _tune(run: Run, trainer: ClassificationTrainer) -> dict[str, float]:
    """Every process tunes on all rows, and so gets the same values."""
    rows, batch_size = run.corpora["eval"].examples, trainer.args.per_device_eval_batch_size
    report = tune_pipeline(_pipeline(trainer), rows, batch_size, keep_temperature=_trusts_folds(run))
    return {f"tuned_{name}": pair["after"] for name, pair in report["scores"].items() if pair["after"] is not None}


def _score_held_out(run: Run, trainer: ClassificationTrainer, tune: bool) -> dict[str, float]:
    with trainer.caching_leaves() if tune else nullcontext():
        metrics = trainer.evaluate()  # before tuning, after which these rows are no longer held out
        metrics |= _tune(run, trainer) if tune else {}
    if "train" not in run.corpora or run.only_described:
        return metrics
    line, baseline = beside_baseline(run.corpora, run.task, metrics, run.unread)
    if line:
        say(run.args, line)
    return metrics | baseline


def _will_tune(run: Run) -> bool:
    """Also says if a classifier that is trained further keeps thresholds or a temperature that may no longer fit."""
    held_out = run.corpora["eval"].label_counts() if "eval" in run.corpora else {}
    possible = "train" in run.corpora and any(map(held_out.get, run.task.labels))
    if run.data_args.tune and not possible:
        raise InputError("--tune follows training, and needs held-out data with its labels: pass --validation_file.")
    old = run.start.classifier
    was_tuned = old is not None and bool(old.label_thresholds or old.logit_temperature != 1 or old.target_precision)
    given = {"threshold", "label_thresholds", "logit_temperature"} & run.chosen_settings
    tune = (
        possible and (run.config.gives_reasons or was_tuned) and not given
        if run.data_args.tune is None
        else run.data_args.tune
    )
    if was_tuned and "train" in run.corpora and not tune:
        say(
            run.args,
            "The model keeps its thresholds and its temperature. `symneural tune` fits them anew.",
        )
    return bool(tune)


def _has_new_rows(run: Run, config: Any) -> bool:
    """Whether enough held-out rows are new to the model, whose earlier runs may have had them too."""
    held_out = run.corpora["eval"]
    new = new_rows([config], held_out.examples)
    if are_enough(new, held_out.examples) and any(set(row.labels or ()) & set(run.task.labels) for row in new):
        return True
    reason = f"only {len(new)} of the {len(held_out.examples)} rows of {held_out.name} are new to it"
    if run.data_args.tune:
        raise InputError(f"--tune needs rows that the model is not trained on, and {reason}.")
    say(run.args, f"The model will not be tuned, as {reason}.")
    return False


def _predict(trainer: ClassificationTrainer, corpus: Corpus) -> dict[str, float]:
    results = trainer.explain(corpus.examples)
    trainer.reports.add_predictions(corpus.examples, results)
    parents = set(trainer.model.config.parent_names)  # a row that gives only one of these is not scored
    whole = [pair for pair in zip(results, corpus.examples, strict=True) if parents.isdisjoint(pair[1].labels or ())]
    scores = trainer.score(*zip(*whole, strict=True)) if corpus.labelled and whole else {"rows": len(results)}
    return {f"predict_{name}": value for name, value in scores.items()}


def fit_classifier(
    model_args: ClassifierArguments,
    data_args: ClassificationDataArguments,
    args: TreeTrainingArguments,
    given: Mapping[str, Source] | None = None,
    display: TrainerCallback | None = None,
) -> TrainedClassifier:
    """Read, train, save, score and explain as the arguments say.

    Args:
        given: Rows for "train", "eval", "predict" or "unlabelled", in place of those that the flags name. Each is a
            `Corpus`, which is left as it is, or a function such as `partial(read_dataset, dataset, name)`, which gets
            the run's `ReadOptions`, `known_labels` and `need_labels`.
        display: With `disable_tqdm`: shows the run, in place of the printed logs and tables of metrics.
    """
    with holding_output(args):
        return _fit(resolve_run(model_args, data_args, args, given, getattr(display, "hidden", None)), display)


def _fit(run: Run, display: TrainerCallback | None) -> TrainedClassifier:
    corpora, training = run.corpora, "train" in run.corpora
    tune, checks = _will_tune(run), old_model_checks(run)
    model, tokenizer = _build_model(run)
    tune = tune and _has_new_rows(run, model.config)
    trainer = _make_trainer(run, model, tokenizer)
    if display is not None:
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(display)
    reports: dict[str, dict[str, float]] = {}
    if training:
        reports["train"] = _only_describe(run, trainer) if run.only_described else _train(run, trainer, tune)
    with trainer.keeping_weights():
        if "eval" in corpora:
            reports["eval"] = _score_held_out(run, trainer, tune)
        if "predict" in corpora:
            reports["predict"] = _predict(trainer, corpora["predict"])
    for role, metrics in reports.items():
        if display is None:
            trainer.log_metrics(role, metrics)
        trainer.save_metrics(role, metrics)
        if role != "train" and corpora[role].labelled:
            shown = {key: metrics[f"{role}_{key}"] for key in ("rows", *OWN_METRICS) if f"{role}_{key}" in metrics}
            trainer.record.setdefault("scores", {})[Path(corpora[role].name).name] = shown
    if checks:  # every process has judged before the first one saves
        guard_old_classes(run, checks, _pipeline(trainer))
    trainer.finish_exchanges()
    if training:
        trainer.publish()
    else:
        trainer.save_reports()
    merged = {key: value for metrics in reports.values() for key, value in metrics.items()}
    return TrainedClassifier(model.eval(), tokenizer, merged)


def train_classifier(
    model_args: ClassifierArguments, data_args: ClassificationDataArguments, args: TreeTrainingArguments
) -> dict[str, float]:
    """Read, train, save, score and explain as the arguments say, and return all metrics.

    A classifier of ours is not trained further if only `do_eval` or `do_predict` is set and no training file is named.
    """
    return fit_classifier(model_args, data_args, args).metrics
