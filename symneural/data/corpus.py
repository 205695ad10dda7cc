"""Make a corpus of a table: its texts, with the labels and spans that count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from .columns import TextReader, cannot_tell, choose
from .errors import InputError
from .example import Example
from .labelling import gold
from .labelling.label_columns import unused_labels_note
from .labelling.labels import common_spellings, label_name, sort_labels
from .labelling.unknown_labels import unknown_labels
from .offsets import CHARACTERS
from .options import ReadOptions, for_model
from .spans import REJECTED, Span, contradicts, gold_spans
from .tables import Row, Table, listed, name_key
from .titles import PARAGRAPH_BREAK
from .weights import weighted


@dataclass
class Corpus:
    """The examples of one source, with the columns that they came from and notes on what was skipped or assumed."""

    name: str
    examples: list[Example]
    text_columns: list[str]
    label_columns: list[str]
    notes: list[str] = field(default_factory=list)
    label_order: list[str] = field(default_factory=list)  # where the source gives one
    text_delimiter: str = PARAGRAPH_BREAK  # what joins the text columns

    @property
    def labelled(self) -> bool:
        return all(example.labels is not None for example in self.examples)

    @property
    def pairs(self) -> bool:
        return any(example.text_pair is not None for example in self.examples[:1])

    @property
    def multi_label(self) -> bool:
        return any(len(example.labels or ()) != 1 for example in self.examples)

    def label_counts(self) -> dict[str, int]:
        """The rows with each label, in the order of the labels' ids."""
        counts = Counter(label for example in self.examples for label in example.labels or ())
        return {name: counts[name] for name in [*self.label_order, *sort_labels(counts.keys() - set(self.label_order))]}


def _counted(reasons: dict[int, str], fate: str) -> list[str]:
    """A note for each reason. reasons: by row number."""
    first = {reason: number for number, reason in reversed(reasons.items())}
    counts = Counter(reasons.values())
    return [f"{count} row(s) {reason} {fate}, first row {first[reason]}." for reason, count in counts.items()]


def _no_labels(table: Table, text_columns: list[str]) -> InputError:
    if set(table.columns) <= set(text_columns):
        return InputError(f"{table.name}: it has no labels, since there is no column but {listed(table.columns)}.")
    return cannot_tell(table, "labels", "--label_column_name")


def _with_gold(
    table: Table,
    rows: list[Row],
    texts: dict[int, Example],
    reader: TextReader,
    columns: list[str],
    options: ReadOptions,
    known: Sequence[str],
) -> dict[int, Example]:
    """By row number, the examples whose labels are not missing."""
    rows = gold.with_word_tags(table, rows, reader.columns[0], columns[0])
    sets = gold.label_sets(table, rows, columns, options, known, table.notes)
    spelling = common_spellings((name for names in sets for name in names or ()), known, table.notes)
    span_column = gold.find_span_column(table, rows, columns, set(spelling))
    rejected_column = next((column for column in table.columns if name_key(column) == REJECTED), None)
    spelling_by_key = {name_key(name): name for name in (*known, *spelling.values())}

    def spans(row: Row, column: str) -> tuple[Span, ...]:
        found = gold_spans(row[1].get(column), texts[row[0]].text, table.place(row), table.span_offsets)
        named = [(start, end, label_name(label)) for start, end, label in found]
        return tuple((start, end, spelling.get(x) or spelling_by_key.get(name_key(x), x)) for start, end, x in named)

    examples = {}
    verdicts = gold.row_verdicts(table, rows, columns)
    unknowns = unknown_labels(verdicts, spelling_by_key.values(), table.notes)
    for row, names, said, unknown in zip(rows, sets, verdicts, unknowns, strict=True):
        # A row that only denies labels is of no use to a single-label task, which --skip_unlabelled so makes possible.
        if names is None or (unknown and not names and (not said or options.skip_unlabelled)):
            continue
        examples[row[0]] = example = replace(
            texts[row[0]],
            labels=tuple(sort_labels({spelling[name] for name in names})),
            spans=spans(row, span_column) if span_column else None,
            rejected_spans=spans(row, rejected_column) if rejected_column else (),
            unknown_labels=unknown,
        )
        if both := [span for span in example.rejected_spans if contradicts(span, example.spans or ())]:
            raise InputError(f"{table.place(row)}: the rejected span {both[0]} overlaps a gold span of its label.")
    assumed = table.span_offsets != CHARACTERS and not options.span_offsets
    if assumed and any(example.spans and not example.text.isascii() for example in examples.values()):
        table.notes.append(f"The spans' offsets were read as {table.span_offsets} (see --span_offsets).")
    return examples


def make_corpus(table: Table, options: ReadOptions, known: Sequence[str], need_labels: bool) -> Corpus:
    """With `need_labels`, rows that have no gold are left out. Without, one such row makes the corpus unlabelled."""
    if need_labels and len(table.columns) == 1 and table.head():
        raise _no_labels(table, table.columns)
    weights = choose(table, for_model(options).weight_column, (), "--weight_column_name")
    if len(weights) > 1:
        raise InputError(f"{table.name}: --weight_column_name takes one column, not {listed(weights)}.")
    table.bookkeeping += tuple(weights)
    reader = TextReader(table, options)
    rows = list(table.rows)
    if not rows:
        raise InputError(f"{table.name}: the file has no rows.")
    indices = table.indices(rows)
    columns = gold.find_label_columns(table, rows, reader, options, known)
    reasons = {row[0]: reason for row in rows if (reason := gold.why_no_gold(table, row, columns, reader))}
    undecided = {number: reason for number, reason in reasons.items() if reason == gold.UNDECIDED}
    if len(undecided) < len(rows):  # as everyone does with SNLI, also when it is only predicted
        table.notes += _counted(undecided, "were left out")
        rows = [row for row in rows if row[0] not in undecided]

    texts = {row[0]: replace(reader.read(row), index=indices[row[0]]) for row in rows}
    table.notes += reader.notes()
    if blank := [number for number, example in texts.items() if example.blank]:
        table.notes.append(f"{len(blank)} row(s) have no text, the first being row {blank[0]}.")
    usable = [row for row in rows if row[0] not in reasons]
    if need_labels and usable and not columns:
        raise _no_labels(table, reader.columns)
    examples = _with_gold(table, usable, texts, reader, columns, options, known) if columns and usable else {}
    left_out = {number: reasons.get(number, gold.UNLABELLED) for number in texts if number not in examples}
    if left_out and not need_labels:
        table.notes += _counted(left_out, "leave the file without scores") if examples else []
        return Corpus(table.name, list(texts.values()), reader.columns, [], table.notes, [], reader.delimiter)
    if not examples and set(left_out.values()) <= {gold.WITHHELD, gold.UNDECIDED}:
        raise InputError(f"{table.name}: its labels are hidden (class -1 or '-').")
    if not examples:
        raise InputError(f"{table.name}: no row has a gold label. {' '.join(_counted(left_out, 'do not count'))}")
    table.notes += _counted(left_out, "were left out")
    examples = weighted(table, rows, examples, weights[0]) if weights else examples
    if not options.label_column_name:
        table.notes += unused_labels_note(table, rows, [*reader.columns, *table.bookkeeping], columns)
    return Corpus(table.name, list(examples.values()), reader.columns, columns, table.notes, [], reader.delimiter)
