"""The bodies of requests and answers. They check what comes in, and make up the OpenAPI description."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag

from modeling_symneural.text.tokenizing import MAX_TOKENS

Probability = Annotated[float, Field(ge=0, le=1)]


def _json_kind(value: Any) -> str:
    """Which member of a union a value is meant as, so that an error is about that member only."""
    kinds: dict[type, str] = {list: "<list>", dict: "<object>"}
    return kinds.get(type(value), "<value>")


def _told_apart(expected: str) -> Discriminator:
    return Discriminator(_json_kind, custom_error_type="wrong_kind", custom_error_message=f"Input should be {expected}")


class _Strict(BaseModel):
    """Refuses unknown keys, and converts no value."""

    model_config = ConfigDict(extra="forbid", strict=True)


class Input(_Strict):
    """A text, with a second text for a model of pairs, and bracketed trees to use in place of the parser's."""

    text: str
    text_pair: str | None = None
    tree: str | None = None
    tree_pair: str | None = None


_Text = Annotated[str, Tag("<value>")]
_Object = Annotated[Input, Tag("<object>")]
_Many = Annotated[list[Annotated[_Text | _Object, _told_apart("a string or an object")]], Tag("<list>")]
_Threshold = Annotated[
    Annotated[Probability, Tag("<value>")] | Annotated[dict[str, Probability], Tag("<object>")],
    _told_apart("a number, or an object of numbers by label"),
]


class Parameters(_Strict):
    """The pipeline's options. One that is left out has the pipeline's default."""

    return_tree: bool = False
    return_details: bool = False
    threshold: _Threshold | None = None
    top_k: int | None = Field(0, ge=0, description="Add this many labels that were not given; null for all.")
    max_length: int = Field(MAX_TOKENS, ge=1, le=MAX_TOKENS, description="Read at most this many tokens of a text.")
    truncation: bool = Field(True, description="With false, a text of more than max_length tokens is refused.")


class Query(_Strict):
    """A request in the shape of Hugging Face's inference API."""

    inputs: Annotated[_Text | _Object | _Many, Discriminator(_json_kind)]
    parameters: Parameters | None = None
    options: dict[str, Any] | None = Field(None, description="Ignored. Hugging Face's clients may send it.")

    def items(self) -> list[dict[str, str]]:
        many = self.inputs if isinstance(self.inputs, list) else [self.inputs]
        return [{"text": item} if isinstance(item, str) else item.model_dump(exclude_none=True) for item in many]

    def pipeline_options(self) -> dict[str, Any]:
        return self.parameters.model_dump(exclude_unset=True) if self.parameters else {}


class Label(BaseModel):
    """A label and its probability."""

    label: str
    score: float


class Span(Label):
    """Words that carry a label. `start` and `end` count the text's Unicode code points."""

    start: int
    end: int
    text: str


class Explanation(BaseModel):
    """One text's result. Parameters add further keys, such as `tree` and `alternatives`."""

    model_config = ConfigDict(extra="allow")

    text: str
    truncated: bool
    labels: list[Label]
    spans: list[Span]


class Problem(BaseModel):
    """Why a request was refused."""

    error: str
