"""A result's evidence, and how far to trust it, in the words that every view uses."""

from typing import Any

from .spans import Span, drawn_against, drawn_spans, stressed_parts, without_evidence

NO_EVIDENCE = "no clear evidence"
STILL_SURE = 0.9  # a `score_without` from which the views say that the other phrases would be enough
_ABSTAIN_REASONS = {
    "unreadable": "the model cannot read this text",
    "unfamiliar": "this is unlike the texts that the model learned from",
    "unsure": "the model is not sure enough",
}


def starred(text: str, span: Span) -> str:
    """A span's words where there is no bold type, as in: on *hold* for an hour."""
    return "".join(f"*{words}*" if core else words for words, core in stressed_parts(text, span))


def effect_note(span: Span) -> str:
    """What follows a span's words, as far as the model gives it: " (share 67%; 0.45 without it)"."""
    parts = [f"share {span['share']:.0%}"] if "share" in span else []
    if "score_without" in span:
        parts.append(f"{span['score_without']:.2f} without it")
        if "against" in span:
            parts.append(f"speaks for {span['label']}")
        elif span["score_without"] >= STILL_SURE:
            parts.append("the others are enough")
    if "rule" in span:
        parts.append(f"rule {span['rule']}")
    return f" ({'; '.join(parts)})" if parts else ""


def brief_phrases(spans: list[Span]) -> str:
    """The phrases for or against a label that was not given, on one line."""
    return " | ".join(
        span["text"] + (f" ({span['score_without']:.2f} without it)" if "score_without" in span else "")
        for span in spans
    )


def evidence_lines(result: dict[str, Any]) -> list[str]:
    """Each span with its label, cores and effect, and then each label that no phrase carries."""
    text, spans = result["text"], drawn_spans(result["text"], result["spans"])
    lines = [f"{span['label']}: {starred(text, span)}{effect_note(span)}" for span in spans]
    return lines + [f"{label}: ({NO_EVIDENCE})" for label in without_evidence(result)]


def against_lines(result: dict[str, Any]) -> list[str]:
    """Each phrase that lowers the score of a given label."""
    text, spans = result["text"], drawn_against(result["text"], result)
    return [f"against {span['against']}: {starred(text, span)}{effect_note(span)}" for span in spans]


def path_line(result: dict[str, Any]) -> str:
    """As in "Billing 0.97 > Refund 0.52 (unsure)"."""
    marks = {True: "", False: " (unsure)"}
    return " > ".join(f"{x['label']} {x['score']:.2f}{marks[x.get('sure', True)]}" for x in result["path"])


def abstain_reason(result: dict[str, Any]) -> str | None:
    return _ABSTAIN_REASONS[result["abstain"]] if result.get("abstain") else None


def trust_lines(result: dict[str, Any]) -> list[str]:
    """Why a person should look, if the model abstains, and the text's novelty, if the model knows it."""
    lines = [f"needs a look: {reason}"] if (reason := abstain_reason(result)) else []
    if result.get("novelty") is not None:
        lines.append(f"more unusual than {result['novelty']:.0%} of the training texts")
    return lines
