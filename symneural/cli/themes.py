"""`symneural themes`."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from ..inference import load_pipeline
from ..rendering.plain import printable
from .inputs import input_examples
from .output import open_output, output_format
from .parser import model_parser, positive

_FORMATS = {".html": "html", ".htm": "html", ".csv": "csv", ".json": "json"}


def run(argv: Sequence[str]) -> None:
    """Group what people say under each label, and find what is changing."""
    parser = model_parser("themes", run.__doc__)
    parser.usage = "%(prog)s MODEL --input FILE [options]"
    parser.set_defaults(texts=[])
    parser.add_argument("--input", required=True, help="A file of texts, which need no labels. - is standard input.")
    parser.add_argument("--output", help="Write to this file: .html is a page to send on.")
    formats = ["table", "html", "csv", "json"]
    parser.add_argument("--format", choices=formats, help="By default, as the suffix of --output says.")
    parser.add_argument("--json", action="store_const", const="json", dest="format", help="--format json")
    meaning = "Compare each value of this column, such as a product, with the others. It may be repeated."
    parser.add_argument("--by", metavar="COLUMN", action="append", default=[], help=meaning)
    parser.add_argument("--date", metavar="COLUMN", help="Compare each period of these dates with the earlier ones.")
    parser.add_argument("--period", help="day, week, quarter or, by default, month.")
    parser.add_argument("--date_order", metavar="ORDER", help="dmy, mdy or ymd, for dates such as 01/02/25.")
    parser.add_argument("--top", type=positive, default=7, help="Themes in sight for each label (%(default)s).")
    args = parser.parse_args(argv)
    kind = output_format(args, _FORMATS)

    from ..theming.page import page  # SciPy is slow to import
    from ..theming.running import find_themes
    from ..theming.views import print_themes, write_themes_csv

    options = {name: getattr(args, name) for name in ("by", "date", "period", "date_order", "batch_size")}
    pipeline = load_pipeline(args.model, args.device)
    # Excel reads a CSV file as UTF-8 only if it starts with a byte order mark.
    with open_output(args.output, "utf-8-sig" if kind == "csv" else "utf-8") as output:
        found = find_themes(pipeline, input_examples(args, pipeline.model.config), **options)
        if kind == "html":
            output.writelines(
                page(found, "Themes" if args.input == "-" else f"Themes of {Path(args.input).name}", args.top)
            )
        elif kind == "json":
            print(json.dumps(found.as_json()), file=output)
        elif kind == "csv":
            write_themes_csv(found, output)
        else:
            print_themes(found, args.top, output)
    for note in found.notes:
        print(printable(note), file=sys.stderr)
