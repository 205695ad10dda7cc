"""Find a table's gold: which columns hold labels and spans, and in which rows they count."""

from collections.abc import Sequence

from ..columns import ID_NAMES, LABEL_NAMES, TextReader, choose
from ..errors import InputError
from ..formats.tagged import tagged_record
from ..options import ReadOptions
from ..printed import parse_printed
from ..spans import REJECTED, holds_spans, parse_spans
from ..tables import HIDDEN, Row, Table, name_key
from .label_cells import are_numbers, read_label_cells
from .label_columns import with_slots
from .labels import as_flag, label_name
from .unknown_labels import Verdicts, verdicts_of

UNDECIDED = "with the label '-'"
WITHHELD = "with a hidden label (-1)"
UNLABELLED = "with an empty label (see --skip_unlabelled)"

_NO_CONSENSUS = "-"  # in SNLI and MultiNLI
_SPAN_NAMES = ("spans", "entities")
_PLURAL_NAMES = ("labels", "categories", "intents", "topics", "tags")
_FEW_CLASSES = 20  # a column of no more values may be classes, however short the file
_STRAY_SHARE = 0.05  # fewer empty cells than this were forgotten, and are not a class of texts with no label


def named_label_columns(table: Table, options: ReadOptions) -> list[str]:
    usual = [list(map(name_key, table.answers)), *LABEL_NAMES]
    return choose(table, options.label_column_name, usual, "--label_column_name")


def known_label_columns(table: Table, known: Sequence[str]) -> list[str]:
    """The 0/1 columns that are named as a model's labels."""
    keys = set(map(name_key, known))
    columns = [column for column in table.columns if name_key(column) in keys]
    return columns if len(columns) > 1 else []


def _may_be_classes(rows: list[Row], column: str) -> bool:
    return 1 < len({label_name(row.get(column)) for _, row in rows}) <= max(_FEW_CLASSES, len(rows) / 2)


def is_span_column(table: Table, rows: list[Row], column: str) -> bool:
    return any(holds_spans(parse_printed(row[1].get(column), table.place(row))) for row in rows)


def find_label_columns(
    table: Table, rows: list[Row], reader: TextReader, options: ReadOptions, known: Sequence[str]
) -> list[str]:
    """Those that the user named, or with a usual name, or the only other one, or checkboxes, or several of 0 and 1."""
    if found := named_label_columns(table, options):
        return found if options.label_column_name else with_slots(table, rows, found)
    filled = [c for c in table.columns if c not in reader.columns and any(label_name(row.get(c)) for _, row in rows)]
    spans = [c for c in filled if name_key(c) in _SPAN_NAMES and is_span_column(table, rows, c)]
    taken = [*reader.tree_columns, *spans, *table.bookkeeping]
    never = {*ID_NAMES, "spans", REJECTED, "unnamed: 0", *map(name_key, taken)}
    never |= {"1"} if options.header else set()  # pandas' index, which has no title
    others = [column for column in filled if name_key(column) not in never]
    flags = [column for column in others if all(as_flag(row.get(column)) is not None for _, row in rows)]
    rivals = [column for column in others if column not in flags and _may_be_classes(rows, column)]
    if len(flags) > 1 and (not rivals or set(flags) <= set(known_label_columns(table, known))):
        return flags
    if groups := [group for group in table.groups.values() if set(others) <= set(group)] if others else []:
        return groups[0]
    return others if len(others) == 1 else spans[:1]


def find_span_column(table: Table, rows: list[Row], label_columns: list[str], labels: set[str]) -> str | None:
    if is_span_column(table, rows, label_columns[0]):
        return label_columns[0]
    if any("spans" in row for _, row in rows):
        # Where a file has both intents and word tags, its spans belong to the tags.
        return "spans" if "tags" not in table.columns or label_columns == ["tags"] else None
    # Under any other name, spans count if they are those of the labels.
    for column in (column for column in table.columns if name_key(column) != REJECTED):
        cells = [(row[1].get(column), table.place(row)) for row in rows]
        if any(holds_spans(cell) for cell, _ in cells) and all(holds_spans(cell) or not cell for cell, _ in cells):
            try:
                names = {label_name(span[2]) for cell, place in cells for span in parse_spans(cell, "", place)}
            except InputError:  # offsets with no label, such as those of tokens
                continue
            if names <= labels:
                return column
            table.notes.append(f"The spans in {column!r} were not read, since they have other labels than the rows.")
    return None


def why_no_gold(table: Table, row: Row, columns: list[str], reader: TextReader) -> str | None:
    """Why the row's labels do not count, in words that follow "3 row(s)"."""
    if row[0] in table.no_gold or not columns:
        return table.no_gold.get(row[0])
    cell = row[1].get(columns[0])
    inference = reader.pairs or reader.named_as_pair or columns == ["gold_label"]  # elsewhere "-" may be a class
    if inference and len(columns) == 1 and str(cell).strip() == _NO_CONSENSUS:
        return UNDECIDED
    return WITHHELD if cell == HIDDEN else None


def with_word_tags(table: Table, rows: list[Row], text_column: str, label_column: str) -> list[Row]:
    """Rows that pair a list of words with a list of BIO tags, as token-classification data sets do."""
    pairs = [(row.get(text_column), row.get(label_column)) for _, row in rows]
    if not all(isinstance(words, list) and isinstance(tags, list) for words, tags in pairs) or not any(
        str(tag).startswith("B-") for _, tags in pairs for tag in tags or ()
    ):
        return rows
    tagged = [(n, row, tagged_record(row[text_column], row[label_column], f"{table.name}, row {n}")) for n, row in rows]
    return [(n, row | {label_column: record["tags"], "spans": record["spans"]}) for n, row, record in tagged]


def row_verdicts(table: Table, rows: list[Row], columns: list[str]) -> list[Verdicts | None]:
    """Each row's yes or no by label, where its cell has that shape. Among such cells, an empty one says nothing."""
    cells = [row[1].get(columns[0]) for row in rows]
    found = [verdicts_of(cell, table.place(row)) for cell, row in zip(cells, rows, strict=True)]
    if not any(found):  # "{}" alone is an empty set
        return [None] * len(rows)
    return [verdicts if label_name(cell) else {} for verdicts, cell in zip(found, cells, strict=True)]


def _are_flags(rows: list[Row], columns: list[str]) -> bool:
    """Whether each column is a label, and its cells say yes or no in some way. If not, the cells name labels."""
    cells = [[name for column in columns if (name := label_name(row.get(column)))] for _, row in rows]
    names = [name for row in cells for name in row]
    marks = len(set(names)) <= 2 and any(len(set(row)) < len(row) for row in cells)  # such as "x" or "Checked"
    return marks or 2 * sum(as_flag(name) is not None for name in names) >= len(names)


def _flag_sets(table: Table, rows: list[Row], columns: list[str]) -> list[list[str] | None]:
    for number, row in rows:
        if wrong := [column for column in columns if as_flag(row.get(column)) is None]:
            raise InputError(f"{table.name}, row {number}: {wrong[0]!r} must be 0 or 1, not {row[wrong[0]]!r:.40}.")
    return [[label_name(column) for column in columns if as_flag(row.get(column))] for _, row in rows]


def label_sets(
    table: Table, rows: list[Row], columns: list[str], options: ReadOptions, known: Sequence[str], notes: list[str]
) -> list[list[str] | None]:
    """Each row's labels, or `None` where they are missing.

    An empty cell may also mean a text with no label, which makes the task multi-label. So it counts as missing only
    where every other row has one label, and the classes are numbers or such cells are rare in a new task.
    """
    if len(columns) > 1 and _are_flags(rows, columns):
        return _flag_sets(table, rows, columns)
    cells = [(table.place(row), row[1].get(column)) for row in rows for column in columns]
    found = read_label_cells(cells, options.label_delimiter, known, notes, name_key(columns[0]) in _PLURAL_NAMES)
    sets: list[list[str] | None] = []
    for first in range(0, len(found), len(columns)):
        filled = [names for names in found[first : first + len(columns)] if names is not None]
        sets.append([name for names in filled for name in names] if filled else None)
    gaps = [row[0] for row, labels in zip(rows, sets, strict=True) if labels is None]
    skip = options.skip_unlabelled
    single = all(labels is None or len(set(labels)) == 1 for labels in sets)
    if skip is None and gaps and single and not is_span_column(table, rows, columns[0]):
        names = {name for labels in sets for name in labels or ()}
        stray = len(names) > 1 and not known and len(gaps) <= max(1, _STRAY_SHARE * len(rows))
        skip = stray or are_numbers(names | set(known))
        if not skip:
            notes.append(
                f"{len(gaps)} row(s) with an empty label, first row {gaps[0]}, count as texts that have no label, as "
                "in a multi-label task. To leave them out, pass --skip_unlabelled."
            )
    return sets if skip else [labels or [] for labels in sets]
