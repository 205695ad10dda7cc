"""Resolve the flags of `symneural train` once: what the model starts from, the data, the task, and what to do."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from modeling_symneural.label_trees.limits import MAX_PERMUTATION_LABELS
from modeling_symneural.text.label_paths import parents_of

from ...data import Corpus, Example, InputError
from ...data.columns import split_names
from ...data.duplicates import overlap_warning
from ...data.options import ModelReadOptions
from ...data.splitting import first_training_rows
from ...rendering.plain import describe_corpus
from ..arguments import ClassificationDataArguments, ClassifierArguments, TreeTrainingArguments
from ..continuing.keeping import loss_warnings, with_new_labels_weighed, with_rehearsal
from ..limits import check_flags, use_one_gpu
from ..models.configuring import Start, load_start, settled_config
from ..models.languages import for_language, tell_their_language
from ..notices import say, warn
from ..recipes.recipe import Recipe, choose_recipe
from ..rows.span_rows import check_spans, describe_spans
from ..rows.splits import Source, read_neutral, read_splits
from ..rows.task import (
    Task,
    continued_task,
    find_task,
    keep_one_label,
    leave_out_strays,
    rare_labels_warning,
    task_changes,
)
from ..run_plan import Run
from ..storage.output_folder import prepare_output
from ..teaching.taught_rows import read_unlabelled, with_taught_rows
from ..teaching.teacher import find_teacher
from .described import choose_descriptions, with_described_labels
from .held_out import split_off
from .ignored_phrases import as_read, choose_unread
from .parent_rows import without_parent_rows


def _will_train(start: Start, data: ClassificationDataArguments, args: TreeTrainingArguments, given: bool) -> bool:
    """A classifier of ours is only scored if just `do_eval` or `do_predict` is set, and no training rows are named."""
    only_scoring = (args.do_eval and args.eval_strategy == "no") or args.do_predict
    given = given or data.label_descriptions is not None
    if start.classifier and only_scoring and not (args.do_train or data.train_file or given):
        return False
    if not (data.train_file or data.dataset_name or given):
        if data.unlabelled_file:
            raise InputError("The texts of --unlabelled_file need a --teacher, or labelled rows beside them.")
        raise InputError("Name the training data with --train_file or --dataset_name, or give --label_descriptions.")
    return True


def _settle_strays(start: Start, train: Corpus, keep: bool, nothing_label: str | None) -> None:
    """Rows with no label or several do not change the kind of a classifier that is trained further."""
    old = start.classifier
    if old and keep and (not old.multi_label or (old.at_most_one_label and old.nothing_label)):
        keep_one_label(train, nothing_label or old.nothing_label)
    elif not (old and old.multi_label):
        leave_out_strays(train)


def _choose_task(
    start: Start,
    train: Corpus | None,
    model_args: ClassifierArguments,
    nothing_label: str | None,
    described: Collection[str],
) -> tuple[Task, str | None]:
    """The task, and in words how it differs from that of the classifier that the run starts from."""
    if (saved := start.classifier) is None:
        assert train is not None
        if model_args.keep_labels:
            raise InputError(f"--keep_labels needs a symneural classifier to start from, which {start.name} is not.")
        return find_task(train, model_args.problem_type, nothing_label, [], described), None
    old = Task(saved.label_names, saved.multi_label, saved.nothing_label)
    if train is None:
        return old, None
    task = continued_task(
        train, old, model_args.problem_type, nothing_label, model_args.keep_labels is not False, described
    )
    return task, task_changes(old, task)


def _with_input_settings(settings: dict[str, Any], train: Corpus, trees: bool, keeps_columns: Any) -> dict[str, Any]:
    """The model takes its inputs as the training rows have them."""
    settings = settings | {"sentence_pairs": train.pairs, "given_trees": trees}
    if not keeps_columns:
        settings |= {"text_columns": train.text_columns, "text_column_delimiter": train.text_delimiter}
    if train.pairs and settings.setdefault("head", "root") != "root":
        raise InputError("Pairs of texts take --head root. To join the two texts instead, pass --sentence_pairs false.")
    return settings


def _start_for_language(start: Start, texts: list[str], only_described: bool, args: TreeTrainingArguments) -> Start:
    if (only_described and not tell_their_language(texts)) or (chosen := for_language(start, texts)) is start:
        return start
    encoder = chosen.config.backbone_config.source_model
    say(args, f"Many texts are not in English, so the encoder is {encoder}; see --model_name_or_path.")
    return chosen


def _check_settings(run: Run) -> None:
    """Refuse data that the model, as the flags change it, cannot take."""
    head, objective = run.config.head, run.config.objective
    if run.neutral and head != "yield":
        raise InputError("--neutral_file trains φ_NT, which only --head yield has.")
    if run.data_args.train_on_spans and "train" in run.corpora:
        check_spans(run.corpora["train"], run.task.labels, run.task.nothing_label, head)
    rows = len(run.corpora["train"].examples) + len(run.neutral) if "train" in run.corpora else 0
    if run.args.dataloader_drop_last and 0 < rows < run.args.total_batch_size:
        raise InputError("--dataloader_drop_last leaves nothing to train on, as the rows do not fill one batch.")
    scored = [corpus for role, corpus in run.corpora.items() if role != "predict"]
    most = max((len(example.labels or ()) for corpus in scored for example in corpus.examples), default=0)
    if objective == "full_permutation" and most > MAX_PERMUTATION_LABELS:
        raise InputError(
            f"A row has {most} labels; --objective full_permutation takes at most {MAX_PERMUTATION_LABELS}."
        )


def _with_held_out(run: Run) -> Run:
    """Take held-out rows from the training rows, if the flags or the recipe ask for that."""
    share, train = run.data_args.validation_split, run.corpora.get("train")
    if share is not None and not 0 <= share < 1:
        raise InputError(f"--validation_split must be at least 0 and below 1, not {share:g}.")
    train = None if run.only_described else train
    if share and (train is None or "eval" in run.corpora):
        raise InputError("--validation_split needs training rows, and takes the place of other held-out data.")
    unasked = run.config.gives_reasons and not run.rehearse and run.data_args.tune is not False
    if train is not None and "eval" not in run.corpora and (share or unasked):
        train, held = split_off(train, run.task, share, run.data_args.train_on_spans, run.unread)
        if held is not None:
            run = replace(run, corpora=run.corpora | {"train": train, "eval": held})
            say(run.args, f"{len(held.examples)} of the rows are held out. --validation_split 0 trains on all.")
    if run.args.do_eval and "eval" not in run.corpora:
        raise InputError(
            "--do_eval, --eval_strategy and --early_stopping_patience need held-out data: pass --validation_file or "
            "--validation_split."
        )
    return run


def _warn(run: Run) -> None:
    """Of what the user should know before training starts."""
    train = run.corpora["train"]
    others = [corpus for role, corpus in run.corpora.items() if role != "train" and corpus.labelled]
    read = as_read(train.examples, run.unread)
    messages = [overlap_warning(read, as_read(corpus.examples, run.unread), corpus.name) for corpus in others]
    messages += [f"{name} has no effect in this recipe. See --recipe." for name in run.recipe.unused]
    messages += loss_warnings(run) if run.start.classifier else [] if run.descriptions else [rare_labels_warning(train)]
    for message in filter(None, messages):
        warn(run.args, message)


def resolve_run(
    model_args: ClassifierArguments,
    data_args: ClassificationDataArguments,
    args: TreeTrainingArguments,
    given: Mapping[str, Source] | None = None,
    hide_progress: bool | None = None,
) -> Run:
    """Check the flags, read the data, and say what was understood.

    `given` holds rows for "train", "eval", "predict" or "unlabelled", in place of those that the flags name.
    `hide_progress` is for the teacher's bar, which by default follows `disable_tqdm`.
    """
    check_flags(args)
    use_one_gpu(args, "run_classification.py")
    start, overrides = load_start(model_args.model_name_or_path), model_args.overrides()
    given = given or {}
    teacher = find_teacher(data_args, model_args.problem_type, "unlabelled" in given)
    training = _will_train(start, data_args, args, "train" in given or teacher is not None)
    checkpoint = prepare_output(args) if training else None

    parser = overrides.get("parser", start.config.backbone_config.parser)
    own_parser = parser == "supervised"  # it learns from given trees, and then needs none
    needs_trees = own_parser or parser == "given" or (start.config.given_trees and not training)
    data_args = replace(
        data_args,
        tree_column_name=data_args.tree_column_name or ("auto" if needs_trees else None),
        sentence_pairs=data_args.sentence_pairs if training else start.config.sentence_pairs,
    )
    unread = choose_unread(start, model_args, overrides, bool(data_args.tree_column_name))
    known = list(start.classifier.class_names) if start.classifier else []
    options = ModelReadOptions.of(data_args, start.classifier, has_patterns=bool(unread.ignore_pattern))
    known += teacher.labels if teacher else []
    descriptions = choose_descriptions(start, model_args, data_args, known) if training else {}
    known += list(descriptions)
    corpora = read_splits(data_args, args.do_predict, known, own_parser, given, options)
    if not training:
        corpora.pop("train", None)
    if args.do_predict and "predict" not in corpora:
        raise InputError("--do_predict needs texts: pass --test_file.")

    train = corpora.get("train")
    if teacher:
        texts = read_unlabelled(data_args, given.get("unlabelled"), train)
        hide = args.disable_tqdm if hide_progress is None else hide_progress
        train = with_taught_rows(train, texts, teacher, data_args, args, bool(hide))
        corpora = {"train": train} | {role: corpus for role, corpus in corpora.items() if role != "train"}
        if teacher.multi_label:
            model_args = replace(model_args, problem_type=model_args.problem_type or "multi_label_classification")
    if train and not model_args.problem_type:
        _settle_strays(start, train, model_args.keep_labels is not False, data_args.nothing_label)
    if data_args.weight_column_name and not (train and train.label_columns):
        raise InputError("--weight_column_name weighs the training rows, and there are none.")
    only_described = bool(descriptions) and train is None
    if descriptions:
        train = with_described_labels(train, descriptions, data_args.label_descriptions)
        corpora = {"train": train} | {role: corpus for role, corpus in corpora.items() if role != "train"}
    levels, parent_rows = split_names(data_args.label_levels) or start.config.label_levels, list[Example]()
    if levels:
        corpora, parent_rows = without_parent_rows(corpora, start.classifier, descriptions)
        train = corpora.get("train")
    own_texts = teacher is None and bool(data_args.unlabelled_file or given.get("unlabelled"))
    task, changes = _choose_task(start, train, model_args, data_args.nothing_label, descriptions)
    settings = {"nothing_label": task.nothing_label, "label_levels": levels, **overrides, **unread.settings()}
    recipe = Recipe()
    if train:
        train.examples = first_training_rows(train.name, train.examples, data_args.max_train_samples)
        keeps_columns = only_described or (options.model_columns and not data_args.text_column_names)
        settings = _with_input_settings(
            settings, train, bool(data_args.tree_column_name) and not own_parser, keeps_columns
        )
        read = replace(train, examples=as_read(train.examples, unread))
        start = _start_for_language(start, [row.text for row in read.examples], only_described, args)
        flags = settings | ({} if model_args.ramp_priors else {"ramp_priors": False})
        name = model_args.recipe or ("reasons" if descriptions or levels else None)
        recipe = choose_recipe(start, read, task, flags, name)
    config = settled_config(start, task.labels, task.multi_label, recipe.settings | settings)
    if descriptions:
        if not config.reads_phrases:
            raise InputError("--label_descriptions needs the recipe 'reasons'.")
        recipe = replace(recipe, fits_head=True, extends_head=False)
    classes = [*task.labels, *(parents_of(task.labels) if levels else ()), task.nothing_label or ""]
    for role, corpus in corpora.items():
        say(args, describe_corpus(corpus, known=classes, multi_label=task.multi_label if role == "train" else None))
    if changes:
        say(args, changes)
    neutral = read_neutral(data_args) if train else []
    chosen = frozenset(settings)
    run = Run(model_args, data_args, args, start, config, chosen, corpora, neutral, task, checkpoint, recipe, teacher)
    run = replace(run, parent_rows=parent_rows, descriptions=descriptions, only_described=only_described)
    _check_settings(run)
    if train and (note := describe_spans(train.examples, data_args.train_on_spans)):
        say(args, note)
    run = _with_held_out(with_rehearsal(run, own_texts, given.get("unlabelled")))
    if train:
        _warn(run)
    return with_new_labels_weighed(run)
