"""Fill a template of `page/`, and put its scripts inside it."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

_FOLDER = Path(__file__).with_name("page")


def page_parts(template: str, scripts: Sequence[str], **data: Any) -> Iterator[str]:
    """The template gets the `scripts` as one `script`, and its digest, by which the page allows no other."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined  # an export runs without it

    environment = Environment(
        loader=FileSystemLoader(_FOLDER), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = "\n".join((_FOLDER / name).read_text(encoding="utf-8") for name in scripts)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return environment.get_template(template).generate(**data, script=script, script_digest=digest)
