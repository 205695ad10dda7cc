"""`symneural parse` and `symneural convert`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..data import InputError
from ..inference.loading import load_weights
from ..inference.running import batches, progress
from ..rendering.plain import printable
from ..runtime import is_export
from .inputs import input_examples
from .output import hide_loading_bars, open_output
from .parser import Parser, add_text_arguments, model_parser


def _load_for_parsing(name: str, device: str | None, from_chart: bool) -> tuple[Any, Any]:
    """The base model of a backbone or a classifier, and its tokenizer."""
    from modeling_symneural import SymNeuralConfig, SymNeuralModel
    from modeling_symneural.backbones.configuration_backbone import BackboneConfig
    from modeling_symneural.classifier.modeling_symneural import BACKBONES
    from modeling_symneural.pipeline.devices import choose_device

    from ..loading import load_config, load_tokenizer

    if is_export(name):
        raise InputError(f"{name} is an export. Name its checkpoint, or see its trees with `explain --tree`.")
    config = load_config(name)
    if not isinstance(config, BackboneConfig | SymNeuralConfig):
        raise InputError(f"{name} is not a symneural model, so it has no trees.")
    backbone = config.backbone_config if isinstance(config, SymNeuralConfig) else config
    if getattr(config, "given_trees", False) or backbone.parser == "given":
        raise InputError(f"{name} was trained on given trees, so it has no parser of its own.")
    if from_chart and (backbone.contextual_leaves or not backbone.has_chart):
        raise InputError("--trees_from chart needs a pretrained backbone: only pretraining teaches the chart's scores.")
    model = load_weights(BACKBONES.get(config.model_type, SymNeuralModel), name)
    try:
        model.to(choose_device(device))
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"--device {device}: {error}") from error
    return model, load_tokenizer(name)


def run_parse(argv: Sequence[str]) -> None:
    """Write a model's trees in brackets, one on each line."""
    parser = model_parser("parse", run_parse.__doc__)
    add_text_arguments(parser)
    parser.add_argument(
        "--trees_from",
        choices=["parser", "chart"],
        default="parser",
        help="By default the parser alone; or the composer's choice from the chart, which pretraining teaches.",
    )
    args = parser.parse_intermixed_args(argv)

    from modeling_symneural.text.given_trees import write_brackets

    from ..evaluation.trees import parse_texts

    hide_loading_bars()
    from_chart = args.trees_from == "chart"
    model, tokenizer = _load_for_parsing(args.model, args.device, from_chart)
    with open_output(args.output) as output:
        for batch in batches(progress(input_examples(args, None), hide=output.isatty()), args.batch_size):
            texts = [text for row in batch for text in (row.text, row.text_pair) if text is not None]
            for tree in parse_texts(model, tokenizer, texts, from_chart=from_chart):
                print(printable(write_brackets(tree.words, tree.spans)), file=output)


def run_convert(argv: Sequence[str]) -> None:
    """Import a checkpoint in the format of the papers' authors."""
    parser = Parser(prog="symneural convert", description=run_convert.__doc__)
    parser.add_argument("source", help="Their folder: config.json, vocab.txt, model*.bin and perhaps parser*.bin.")
    parser.add_argument("dest", help="The folder to write.")
    parser.add_argument("--labels", nargs="+", help="A classifier's label names, in order; commas part them too.")
    parser.add_argument("--single_label", action="store_true", help="The classifier gives exactly one label.")
    parser.add_argument("--weights_file", help="Which model*.bin, where there are several.")
    parser.add_argument("--cased", action="store_true", help="The vocabulary keeps upper case and accents.")
    parser.add_argument("--overwrite", action="store_true", help="Replace a model that DEST already holds.")
    args = parser.parse_args(argv)

    from ..training import convert_checkpoint, save_model
    from ..training.storage.output_folder import holds_model
    from ..training.storage.own_files import check_room_for_model

    hide_loading_bars()
    dest = Path(args.dest)
    if dest.resolve() == Path(args.source).resolve() or dest.is_file():
        raise InputError(f"{dest}: DEST must be a folder other than SOURCE.")
    check_room_for_model(dest)
    if holds_model(dest) and not args.overwrite:
        raise InputError(f"{dest} already holds a model. Choose another folder, or pass --overwrite.")
    labels = [name.strip() for name in args.labels[0].split(",")] if len(args.labels or ()) == 1 else args.labels
    model, tokenizer = convert_checkpoint(
        args.source,
        labels=labels,
        multi_label=not args.single_label,
        weights_file=args.weights_file,
        lowercase=not args.cased,
    )
    save_model(model, tokenizer, dest)
    print(f"Wrote a {type(model).__name__} of {model.num_parameters():,} parameters to {printable(args.dest)}")
