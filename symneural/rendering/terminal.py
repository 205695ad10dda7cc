"""Explanations in a terminal: coloured where it is one, and plain when piped or with NO_COLOR."""

import os
from collections.abc import Sequence
from typing import Any, TextIO

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from .nodes import Step, outcomes
from .palette import Palette
from .plain import printable
from .spans import Span, drawn_against, drawn_spans, stressed_parts, strongest_evidence, without_evidence
from .wording import NO_EVIDENCE, brief_phrases, effect_note, path_line, starred, trust_lines

_MAX_INDENT = 40
_TOP_WORDS = 5
_STRESS = "bold underline"


def _name(label: str, styles: dict[str, str]) -> Text:
    return Text.assemble((printable(label), styles.get(label, "dim")))


class TerminalWriter:
    """Writes the pipeline's results one after another."""

    def __init__(self, output: TextIO, labels: Sequence[str], nothing_label: str | None = None) -> None:
        self.nothing = "no label" if nothing_label is None else f"nothing found: {printable(nothing_label)}"
        plain = bool(os.environ.get("NO_COLOR"))
        self.console = Console(file=output, soft_wrap=True, color_system=None if plain else "auto", force_jupyter=False)
        self.palette = Palette(labels)

    def _phrase(self, text: str, span: Span, style: str = "") -> Text:
        """A span's words, with its cores in bold."""
        parts = stressed_parts(text, span)
        return Text.assemble(*((printable(words), _STRESS if core else "") for words, core in parts), style=style)

    def _reason(self, text: str, span: Span) -> Text:
        """A span's words on a line of their own, and what they do to the score."""
        words = self._phrase(text, span) if self.console.color_system else Text(printable(starred(text, span)))
        return Text.assemble(words, (printable(effect_note(span)), "dim"))

    def _highlighted(self, text: str, spans: list[Span], styles: dict[str, str]) -> Text:
        line, done = Text(), 0
        for span in spans:
            line.append(printable(text[done : span["start"]]))
            if span["start"] < done:  # a phrase may be a span of several labels
                line.append(printable(text[done : span["end"]]), styles[span["label"]])
            else:
                line.append(self._phrase(text, span, styles[span["label"]]))
            done = max(done, span["end"])
        return line.append(printable(text[done:]))

    def _tree(self, result: dict[str, Any], styles: dict[str, str]) -> list[Text]:
        """The nodes that the yield visits, indented by their depth. Those where it stops show their words."""
        lines, depths, nodes = [], list[int](), result["tree"]
        descending = {node["parent"] for node in nodes if node["visited"]}
        for index, (node, (shown, probabilities)) in enumerate(zip(nodes, outcomes(nodes), strict=True)):
            depths.append(0 if node["parent"] is None else depths[node["parent"]] + 1)
            if node["visited"]:
                name = Text.assemble((f"({shown.value})", "dim")) if isinstance(shown, Step) else _name(shown, styles)
                words = "" if index in descending else "  " + printable(result["text"][node["start"] : node["end"]])
                indent = "  " + "│ " * min(depths[-1], _MAX_INDENT)
                lines.append(Text.assemble((indent, "dim"), name, f" {probabilities[shown]:.2f}{words}"))
        return lines

    def _spans(self, result: dict[str, Any], spans: list[Span], styles: dict[str, str]) -> list[Text]:
        """A line for each span with its label's probability, for each label with none, and for each phrase against."""
        text, scores = result["text"], {label["label"]: label["score"] for label in result["labels"]}
        width = max((cell_len(printable(label)) for label in scores), default=0)

        def line(label: str, *parts: Text | tuple[str, str]) -> Text:
            name = _name(label, styles)
            return Text.assemble("  ", name, f"{' ' * (width - name.cell_len)}  {scores[label]:.2f}  ", *parts)

        lines = []
        for span in spans:
            lines.append(line(span["label"], self._reason(text, span)))
            for flip in span.get("flips", ()):
                lines.append(Text(printable(f"    flip: {flip['text']} ({flip['from']} -> {flip['label']})"), "dim"))
        lines += [line(label, (f"({NO_EVIDENCE})", "dim")) for label in without_evidence(result)]
        for span in drawn_against(text, result):
            lines.append(Text.assemble("  against ", _name(span["against"], styles), ": ", self._reason(text, span)))
        return lines

    def _not_given(self, result: dict[str, Any]) -> list[Text]:
        """The gold labels if they differ, and each alternative with the words for and against it."""
        lines, gold = [], result.get("gold")
        judged = {label["label"] for label in result["labels"]}.difference(result.get("unknown_labels", ()))
        if gold is not None and set(gold) != judged:
            lines.append(Text(f"  gold: {printable(', '.join(gold)) or self.nothing}"))
        for other in result.get("alternatives", ()):
            missed = " (gold)" if other["label"] in (gold or ()) else ""
            words = brief_phrases(drawn_spans(result["text"], other["spans"]))
            line = f"  not given: {other['label']}{missed}  {other['score']:.2f}  {words}"
            lines.append(Text(printable(line.rstrip()), "dim"))
            if against := drawn_against(result["text"], other):
                lines.append(Text(printable(f"    against it: {brief_phrases(against)}"), "dim"))
        return lines

    def write(self, result: dict[str, Any]) -> None:
        """The text, its labels, and whatever else the result holds."""
        spans = drawn_spans(result["text"], result["spans"])
        colours = self.palette.in_one_text([label["label"] for label in result["labels"]])
        styles = {label: f"black on {colour}" for label, colour in colours.items()}
        lines = [self._highlighted(result["text"], spans, styles)]
        if "text_pair" in result:
            lines.append(Text(printable(result["text_pair"])))
            for label in result["labels"]:
                lines.append(Text.assemble("  ", _name(label["label"], styles), f"  {label['score']:.2f}"))
        lines += self._spans(result, spans, styles)
        if "path" in result:
            lines.append(Text(printable(f"  path: {path_line(result)}"), "dim"))
        for label in result["labels"]:
            if "ranking" in label:
                words = ", ".join(word["text"] for word in label["ranking"][:_TOP_WORDS])
                lines.append(Text(printable(f"  top words for {label['label']}: {words}"), "dim"))
        for phrase in result.get("phrases", ()):
            evidence = ", ".join(f"{label} {value:+.1f}" for label, value in strongest_evidence(phrase))
            lines.append(Text(printable(f"  phrase: {phrase['text']} ({evidence})"), "dim"))
        if not result["labels"]:
            lines.append(Text(f"  ({self.nothing})", "dim"))
        lines += self._not_given(result)
        lines += [Text(f"  {line}", "bold" if result.get("abstain") else "dim") for line in trust_lines(result)]
        if result["truncated"]:
            lines.append(Text("  (too long: only the start was read)", "dim"))
        if "tree" in result:
            lines += self._tree(result, styles)
        self.console.print(Text("\n").join(lines), end="\n\n")
