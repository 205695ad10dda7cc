"""`symneural serve`."""

import gc
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ..data import InputError
from ..inference import load_pipeline
from ..serving import Limits
from .parser import Parser, add_model_arguments, positive

TOKEN_VARIABLE = "SYMNEURAL_TOKEN"


def _parser() -> Parser:
    parser = Parser(
        prog="symneural serve",
        usage="%(prog)s MODEL [options]",
        description=run.__doc__,
        epilog=f"If {TOKEN_VARIABLE} is set, each POST must have the header `Authorization: Bearer` with its value. "
        "The page asks its visitors for it.",
    )
    add_model_arguments(parser)
    parser.add_argument("--host", default="127.0.0.1", help="By default %(default)s, which only this machine reaches.")
    parser.add_argument("--port", type=int, default=8000, help="By default %(default)s. 0 takes any free one.")
    for name, meaning in {
        "max_body_bytes": "Answer 413 to a larger body",
        "max_texts": "Answer 413 to a request with more texts",
        "max_queue": "Answer 429 where more texts would wait",
    }.items():
        default = getattr(Limits, name)
        parser.add_argument(f"--{name}", type=positive, default=default, metavar="N", help=f"{meaning} ({default}).")
    page = parser.add_argument_group("the page, on which people try a text")
    page.add_argument("--title", help="Its heading. By default the model's name.")
    page.add_argument("--description", metavar="TEXT", help="What the model is for, and what to type.")
    page.add_argument("--example", action="append", default=[], metavar="TEXT", help="A text to offer. Repeatable.")
    return parser


def run(argv: Sequence[str]) -> None:
    """Answer HTTP requests with a classifier's labels and spans."""
    args = _parser().parse_args(argv)
    limits, token = Limits(args.max_body_bytes, args.max_texts, args.max_queue), os.environ.get(TOKEN_VARIABLE)
    if token is not None and (not token or token != token.strip()):  # as from a secret that was not filled in
        raise InputError(f"{TOKEN_VARIABLE} is empty, or starts or ends with white space. Mend it, or unset it.")
    try:
        from ..serving import app, page, server
    except ModuleNotFoundError as error:
        raise InputError(f"The server needs {error.name}: pip install 'symneural[serve]'") from error
    with server.listen(args.host, args.port) as listener:
        pipeline = load_pipeline(args.model, args.device)
        if not token and not server.is_loopback(listener):
            print(
                f"Whoever reaches this address can use the model. Set {TOKEN_VARIABLE} to stop that.", file=sys.stderr
            )
        title = args.title or Path(args.model).resolve().name
        introduction = page.Introduction(title, args.description, args.example)
        application = app.create_app(
            pipeline, batch_size=args.batch_size, limits=limits, token=token, introduction=introduction
        )
        gc.freeze()  # or each full collection would stop all requests while it walks through the libraries' objects
        print(f"Serving on {server.url_of(listener)}", file=sys.stderr, flush=True)
        server.create_server(application).run([listener])
