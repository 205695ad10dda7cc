"""The page on which a person tries a text, and what it is told about the model."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader

from ..rendering.palette import COLOURS
from ..rendering.wording import STILL_SURE
from .schema import About

_FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Introduction:
    """What only the model's owner can tell a visitor: its name, what it is for, and texts to try."""

    title: str = "Text classifier"
    description: str | None = None
    examples: Sequence[str] = ()


def about(config: Any, introduction: Introduction) -> About:
    fields = ["text", "text_pair"] if config.sentence_pairs else ["text"]
    return About(
        title=introduction.title,
        description=introduction.description,
        examples=list(introduction.examples),
        labels=config.label_names,
        multi_label=config.multi_label,
        nothing_label=config.nothing_label,
        fields=fields + [name.replace("text", "tree") for name in fields if config.needs_trees],
    )


def render_page() -> str:
    """One file, the same for every model. Anyone may get it, so the script asks for all that the token guards."""
    script = (_FOLDER / "page.js").read_text(encoding="utf-8")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    template = Environment(loader=FileSystemLoader(_FOLDER), autoescape=True).get_template("page.html")
    return template.render(script=script, script_digest=digest, colours=COLOURS, still_sure=STILL_SURE)
