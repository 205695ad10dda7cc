"""The bodies of requests and answers. They check what comes in, and make up the OpenAPI description.

A body can hold many thousands of faults, and describing each would hold up the server. So lists and mappings stop at
their first, and objects are counted before their keys are read.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator
from pydantic_core import PydanticCustomError

from modeling_symneural.text.tokenizing import MAX_TOKENS

Probability = Annotated[float, Field(ge=0, le=1)]
_STOP_AT_FIRST_FAULT = Field(fail_fast=True)
_MAX_KEYS = 32  # well over what any object has, so that a few wrong keys are still named


def _json_kind(value: Any) -> str:
    """Which member of a union a value is meant as, so that an error is about that member only."""
    kinds: dict[type, str] = {list: "<list>", dict: "<object>"}
    return kinds.get(type(value), "<value>")


def _told_apart(expected: str) -> Discriminator:
    return Discriminator(_json_kind, custom_error_type="wrong_kind", custom_error_message=f"Input should be {expected}")


class _Strict(BaseModel):
    """Refuses unknown keys, and converts no value."""

    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _count_keys(cls, value: Any) -> Any:
        if isinstance(value, dict) and len(value) > _MAX_KEYS:
            raise PydanticCustomError("too_many_keys", f"Input should have only the keys {', '.join(cls.model_fields)}")
        return value


_Id = Annotated[
    Annotated[str, Tag("<str>")] | Annotated[int, Tag("<int>")],
    Discriminator(
        lambda value: f"<{type(value).__name__}>",
        custom_error_type="wrong_kind",
        custom_error_message="Input should be a string or a whole number",
    ),
]


class Input(_Strict):
    """A text, with a second text for a model of pairs, and bracketed trees to use in place of the parser's."""

    text: str
    text_pair: str | None = None
    tree: str | None = None
    tree_pair: str | None = None
    id: _Id | None = Field(None, description="It comes back with the result.")


_Text = Annotated[str, Tag("<value>")]
_Object = Annotated[Input, Tag("<object>")]
_Many = Annotated[
    list[Annotated[_Text | _Object, _told_apart("a string or an object")]], _STOP_AT_FIRST_FAULT, Tag("<list>")
]
_Threshold = Annotated[
    Annotated[Probability, Tag("<value>")] | Annotated[dict[str, Probability], _STOP_AT_FIRST_FAULT, Tag("<object>")],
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


class Inputs(_Strict):
    """A request in the shape of Hugging Face's inference API, without its parameters."""

    inputs: Annotated[_Text | _Object | _Many, Discriminator(_json_kind)]
    options: dict[str, Any] | None = Field(None, description="Ignored. Hugging Face's clients may send it.")

    def _listed(self) -> list[str | Input]:
        return self.inputs if isinstance(self.inputs, list) else [self.inputs]

    def items(self) -> list[dict[str, str]]:
        """The inputs as the pipeline takes them."""
        return [
            {"text": item} if isinstance(item, str) else item.model_dump(exclude={"id"}, exclude_none=True)
            for item in self._listed()
        ]

    def ids(self) -> list[dict[str, str | int]]:
        """What to add to each input's result: its `id`, if it has one."""
        return [{} if isinstance(item, str) or item.id is None else {"id": item.id} for item in self._listed()]


class Query(Inputs):
    """Texts to explain."""

    parameters: Parameters | None = None

    def pipeline_options(self) -> dict[str, Any]:
        return self.parameters.model_dump(exclude_unset=True) if self.parameters else {}


class ClassificationParameters(_Strict):
    """The parameters of Hugging Face's task text-classification."""

    top_k: int | None = Field(None, ge=1, description="Give this many labels, and not all.")
    function_to_apply: Literal["sigmoid", "softmax", "none"] | None = Field(
        None, description="Give this function of the logits, and not the model's own probabilities."
    )


class ClassificationQuery(Inputs):
    """Texts to classify."""

    parameters: ClassificationParameters | None = None

    def ranking(self) -> tuple[str | None, int | None]:
        """`function_to_apply` and `top_k`."""
        return (self.parameters.function_to_apply, self.parameters.top_k) if self.parameters else (None, None)


class Label(BaseModel):
    """A label and its probability."""

    label: str
    score: float


class RankedLabel(Label):
    """A label of one input."""

    id: str | int | None = Field(None, description="The input's, if it had one.")


class Level(Label):
    """One level of a label. A parent's probability is the sum of its children's."""

    sure: bool | None = Field(None, description="From a model with a target precision: whether the score is enough.")


class Phrase(Label):
    """Words that carry a label. `start` and `end` count the text's Unicode code points."""

    start: int
    end: int
    text: str


class Flip(Phrase):
    """Words that have another label than a part of them has."""

    part_label: str = Field(alias="from")


class Span(Phrase):
    """A phrase behind a label. It is empty, with `start` and `end` 0, where the label has no clear evidence."""

    score_without: Probability | None = Field(None, description="The label's probability if the text lacked it.")
    share: Probability | None = Field(None, description="Its part of the rise in the label's log-odds.")
    cores: list[Phrase] | None = Field(None, description="The words inside it that carry it.")
    rule: int | None = Field(None, description="The number of the rule that decided it.")
    flips: list[Flip] | None = Field(None, description="With return_details.")


class Objection(Span):
    """A phrase that speaks for `label`, and so lowers the score of another."""

    against: str = Field(description="The label that it lowers, to which `score_without` and `share` refer.")


class Alternative(Label):
    """A label that was not given, and why."""

    spans: list[Span]
    against: list[Objection] | None = None


class ReadPhrase(BaseModel):
    """A phrase as the model read it."""

    start: int
    end: int
    text: str
    evidence: dict[str, float] = Field(description="By label. It is the same in any text.")


class Explanation(BaseModel):
    """One text's result. Parameters add further keys, such as `tree`."""

    model_config = ConfigDict(extra="allow")

    id: str | int | None = Field(None, description="The input's, if it had one.")
    text: str
    truncated: bool
    labels: list[Label]
    spans: list[Span]
    against: list[Objection] | None = Field(None, description="From a model that reads each phrase alone.")
    path: list[Level] | None = Field(None, description="For labels in levels, from the top down.")
    alternatives: list[Alternative] | None = Field(None, description="With top_k.")
    phrases: list[ReadPhrase] | None = Field(None, description="From such a model, with return_details.")
    novelty: Probability | None = Field(None, description="The share of held-out rows that look more familiar.")
    abstain: Literal["unreadable", "unfamiliar", "unsure"] | None = Field(
        None, description="Why a person should look. The labels are given all the same."
    )


class About(BaseModel):
    """The model, as the page introduces it."""

    title: str
    description: str | None
    examples: list[str]
    labels: list[str]
    multi_label: bool
    nothing_label: str | None = Field(description="The class of a text that gets no label.")
    fields: list[str] = Field(description="The keys that each input must have.")


class Problem(BaseModel):
    """Why a request was refused."""

    error: str
