"""A result's evidence, and how far to trust it, in the words that every view uses."""

from typing import Any

from .spans import Span, drawn_spans, stressed_parts, without_evidence

NO_EVIDENCE = "no clear evidence"
_ABSTAIN_REASONS = {
    "unreadable": "the model cannot read this text",
    "unfamiliar": "this is unlike the texts that the model learned from",
    "unsure": "the model is not sure enough",
}


def starred(text: str, span: Span) -> str:
    """A span's words where there is no bold type, as in: on *hold* for an hour."""
    return "".join(f"*{words}*" if core else words for words, core in stressed_parts(text, span))


def share_note(span: Span) -> str:
    """What follows a span's words. It is empty for a model that gives no shares."""
    return f" ({span['share']:.0%} of the evidence)" if "share" in span else ""


def evidence_lines(result: dict[str, Any]) -> list[str]:
    """Each span with its label, cores and share, and then each label that no phrase carries."""
    text = result["text"]
    lines = [f"{span['label']}: {starred(text, span)}{share_note(span)}" for span in drawn_spans(text, result["spans"])]
    return lines + [f"{label}: ({NO_EVIDENCE})" for label in without_evidence(result)]


def abstain_reason(result: dict[str, Any]) -> str | None:
    return _ABSTAIN_REASONS[result["abstain"]] if result.get("abstain") else None


def trust_lines(result: dict[str, Any]) -> list[str]:
    """Why a person should look, if the model abstains, and the text's novelty, if the model knows it."""
    lines = [f"needs a look: {reason}"] if (reason := abstain_reason(result)) else []
    if result.get("novelty") is not None:
        lines.append(f"more unusual than {result['novelty']:.0%} of the training texts")
    return lines
