"""Find a table's columns by their names, and read each row's texts and trees."""

from collections.abc import Sequence

from .errors import InputError
from .example import Example
from .options import ModelReadOptions, ReadOptions, for_model
from .quoted_replies import quotes_a_message, quotes_note
from .spans import REJECTED, holds_spans
from .tables import Row, Table, listed, name_key
from .titles import PARAGRAPH_BREAK, joined, mostly_repeats, title_column

# In each group the first name wins; two names of a later group are ambiguous.
TEXT_NAMES = (
    ("text",),
    ("sentence", "utterance", "review", "content", "message", "query", "comment", "comment_text", "body", "document",
     "tweet", "question", "input", "texts", "tokens"),
)  # fmt: skip
LABEL_NAMES = (
    ("label", "labels"),
    ("class", "category", "categories", "intent", "intents", "target", "sentiment", "topic", "topics", "stance",
     "gold_label"),
    ("tag", "tags", "ner_tags"),
    ("cats",),
)  # fmt: skip
ID_NAMES = ("id", "idx", "index")
PAIR_NAMES = (
    ("text", "text_pair"), ("sentence1", "sentence2"), ("premise", "hypothesis"), ("sentence_a", "sentence_b"),
    ("question1", "question2"), ("text1", "text2"), ("text_a", "text_b"),
)  # fmt: skip
USUAL_NAMES = frozenset(name for group in TEXT_NAMES + LABEL_NAMES + PAIR_NAMES for name in group)

_USUAL_TEXT_NAMES = frozenset(name for group in TEXT_NAMES + PAIR_NAMES for name in group)
_BODY_NAMES = ("description", "abstract", "selftext")  # texts only beside a title
_TEXT_TO_LABEL_WORDS = 2  # of two nameless columns, the text is the one with at least this many times the words


def _has_offsets(table: Table) -> bool:
    """Whether the rows may have gold spans, whose offsets a title or another delimiter would shift."""
    if table.answers or table.file_address or {"spans", "entities", REJECTED} & set(map(name_key, table.columns)):
        return True
    return any(holds_spans(cell) for row in table.head() for cell in row.values())


def split_names(flag: str | None) -> list[str]:
    return [name.strip() for name in flag.split(",")] if flag else []


def _it_has(table: Table) -> str:
    no_header = " If that row is data, pass --no_header; the columns are then called 1, 2, ..."
    return f"It has: {listed(table.columns)}.{no_header if table.doubtful_header else ''}"


def choose(table: Table, asked: str | None, usual: Sequence[Sequence[str]], flag: str) -> list[str]:
    """The columns that the user named, or else those with a usual name, or else none."""
    columns = {name_key(column): [column] for column in table.columns}
    columns |= {name_key(name): group for name, group in table.groups.items()}
    if asked:
        names = [asked] if name_key(asked) in columns else split_names(asked)
        if missing := [name for name in names if name_key(name) not in columns]:
            raise InputError(f"{table.name}: there is no column {missing[0]!r} ({flag}). {_it_has(table)}")
        return [column for name in names for column in columns[name_key(name)]]
    for group in usual:
        found = [columns[name] for name in group if name in columns]
        if len(found) > 1:
            rivals = " and ".join(first for first, *_ in found)
            raise InputError(f"{table.name}: the columns {rivals} could both serve. Choose with {flag}.")
        if found:
            return found[0]
    return []


def cannot_tell(table: Table, what: str, flag: str) -> InputError:
    return InputError(f"{table.name}: cannot tell which column holds the {what}. Name it with {flag}. {_it_has(table)}")


def _wordier_of_two(table: Table) -> list[str]:
    head = table.head()
    words = {column: sum(len(str(row.get(column) or "").split()) for row in head) for column in table.columns}
    shorter, longer = sorted(words, key=words.__getitem__)
    return [longer] if words[longer] >= _TEXT_TO_LABEL_WORDS * words[shorter] else []


def _text_columns(table: Table, options: ReadOptions) -> list[str]:
    columns = {name_key(column): column for column in table.columns}
    pair = next(([columns[name] for name in names] for names in PAIR_NAMES if columns.keys() >= set(names)), [])
    if pair and not options.text_column_names and options.sentence_pairs is not False:
        return pair
    if found := choose(table, options.text_column_names, TEXT_NAMES, "--text_column_names") or pair:
        return found
    if len(table.free_text) == 1:
        return table.free_text
    if table.answers:
        labels = [*table.answers, *table.bookkeeping, "id"]  # what is left of an export is what people were shown
    else:
        labels = choose(table, options.label_column_name, LABEL_NAMES, "--label_column_name")
    others = [column for column in table.columns if column not in (*labels, *table.bookkeeping)]
    wanted = 2 if options.sentence_pairs else 1
    if len(others) == wanted and set(map(name_key, others)).isdisjoint(ID_NAMES) and (labels or not options.header):
        return others
    if not options.header and len(table.columns) == 2 and not labels and (found := _wordier_of_two(table)):
        return found
    raise cannot_tell(table, "text", "--text_column_names")


def _remembered(table: Table, options: ModelReadOptions) -> list[str]:
    """The model's text columns, if the table has them. A number is a name only in a table with no header."""
    columns = {name_key(column): column for column in table.columns if not (options.header and column.isdigit())}
    names = list(map(name_key, options.model_columns or ()))
    pair = any(columns.keys() >= set(names) for names in PAIR_NAMES)
    too_few = len(names) == 1 and (pair if options.sentence_pairs is None else options.sentence_pairs)
    return [columns[name] for name in names] if columns.keys() >= set(names) and not too_few else []


def _tracker_columns(table: Table) -> list[str]:
    """A description is the text beside a title where nothing else is, and in Jira's export, whose comments are not."""
    columns = {name_key(column): column for column in table.columns}
    if {"issue key", "summary"} <= columns.keys():
        return [columns.get("description", columns["summary"])]
    bodies = [columns[name] for name in _BODY_NAMES if name in columns and title_column(table, name)]
    return bodies if len(bodies) == 1 and _USUAL_TEXT_NAMES.isdisjoint(columns) else []


def _unnamed_columns(table: Table, options: ModelReadOptions) -> list[str]:
    """The model's, or else the text's and its title's. A note says what became of a title."""
    remembered = _remembered(table, options)
    found = remembered or ([] if options.sentence_pairs else _tracker_columns(table)) or _text_columns(table, options)
    labels = choose(table, options.label_column_name, (), "--label_column_name")
    paired = options.sentence_pairs or tuple(map(name_key, found)) in PAIR_NAMES
    if not paired and len(found) == 1 and (title := title_column(table, found[0], [*found, *labels])):
        settled = remembered or options.model_columns == [] or options.tree_column_name
        if settled or _has_offsets(table) or mostly_repeats(table, title):
            table.notes.append(f"The column {title!r} was not read as text (see --text_column_names).")
        else:
            found = [title, *found]
    if not paired and len(found) > 1:
        table.notes.append(f"The text is read from {' and '.join(map(repr, found))} (see --text_column_names).")
    return found


class TextReader:
    """Turns a table's rows into examples that have no labels yet."""

    def __init__(self, table: Table, options: ReadOptions) -> None:
        self.table, self.options = table, (options := for_model(options))
        self.columns = (_text_columns if options.text_column_names else _unnamed_columns)(table, options)
        spelled = len(self.columns) > 1 and (options.tree_column_name or _has_offsets(table))
        delimiters = (options.text_column_delimiter, " " if spelled else options.model_delimiter, PARAGRAPH_BREAK)
        self.delimiter = next(delimiter for delimiter in delimiters if delimiter is not None)
        if twice := [name for name in self.columns if name in table.groups]:
            raise InputError(f"{table.name}: two columns are called {twice[0]!r}. Rename one.")
        self.named_as_pair = tuple(map(name_key, self.columns)) in PAIR_NAMES
        self.pairs = self.named_as_pair if options.sentence_pairs is None else options.sentence_pairs
        if self.pairs and len(self.columns) != 2:
            raise InputError(f"{table.name}: pairs of texts need two columns. Name them with --text_column_names.")
        self.tree_columns = self._tree_columns(options.tree_column_name)
        self.respelled = self.texts = self.quoting = 0

    def _tree_columns(self, asked: str | None) -> list[str]:
        found = []
        if asked != "auto":
            found = choose(self.table, asked, (), "--tree_column_name")
        elif self.pairs or len(self.columns) == 1:
            for column, plain in zip(map(name_key, self.columns), ("tree", "tree_pair"), strict=False):
                usual = [[f"{column}_binary_parse"], [f"{column}_parse"], [plain]]
                found += choose(self.table, None, usual, "--tree_column_name")
        if asked and len(found) != 1 + self.pairs:
            raise InputError(
                f"{self.table.name}: each text needs a bracketed tree. Name the trees' "
                f"{'two columns' if self.pairs else 'column'} with --tree_column_name."
            )
        return found

    def _text(self, row: Row, column: str) -> str:
        value = row[1].get(column, ...)
        if value is ... and not self.pairs and any(other in row[1] for other in self.columns):
            return ""  # in JSON, a row may lack its title or its body
        if isinstance(value, list) and all(isinstance(word, str) for word in value):
            value = " ".join(value)
        if value is ... or isinstance(value, list | dict | bytes):
            raise InputError(f"{self.table.name}, row {row[0]}: there is no text under {column!r}.")
        if isinstance(value, str) and self.table.file_address and self.table.file_address.fullmatch(value.strip()):
            raise InputError(
                f"{self.table.place(row)}: the export holds paths, not texts, such as {value!r:.80}. "
                f"Put each file's content under {column!r} in place of its path."
            )
        return "" if value is None or value != value else str(value)

    def _spelled(self, text: str, tree: str, column: str) -> str:
        """The text, which the tree must spell. SNLI's parser changed some spellings, so there the tree's words win."""
        from modeling_symneural.text.given_trees import align, parse_brackets

        try:
            align(tree, text)
        except ValueError:
            if not column.endswith("_binary_parse") or not tree.strip():
                raise
            self.respelled += 1
            return " ".join(parse_brackets(tree, labelled=False).words)
        return text

    def read(self, row: Row) -> Example:
        texts = [self._text(row, column) for column in self.columns]
        starts: tuple[tuple[int, str], ...] = ()
        if not self.pairs and len(texts) > 1:
            text, starts = joined(dict(zip(self.columns, texts, strict=True)), self.delimiter)
            texts = [text]
        self.texts += 1
        self.quoting += not self.options.has_patterns and any(map(quotes_a_message, texts))
        trees = [str(row[1].get(column) or "") for column in self.tree_columns]
        try:
            texts = list(map(self._spelled, texts, trees, self.tree_columns)) or texts
        except ValueError as error:
            raise InputError(f"{self.table.name}, row {row[0]}: {error}.") from error
        text_pair, tree, tree_pair = texts[1] if self.pairs else None, *[*trees, None, None][:2]
        return Example(texts[0], tree=tree, text_pair=text_pair, tree_pair=tree_pair, column_starts=starts)

    def notes(self) -> list[str]:
        note = f"{self.respelled} text(s) are spelled differently in their parses, whose words were used."
        return [note] * bool(self.respelled) + quotes_note(self.quoting, self.texts)
