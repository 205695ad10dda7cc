"""A reader for each file format, and the choice among them."""

import re
from pathlib import Path

from ..columns import PAIR_NAMES, TEXT_NAMES, USUAL_NAMES, split_names
from ..errors import InputError
from ..options import ReadOptions, for_model
from ..tables import Table, name_key
from ..text_files import TextFile, open_bytes, unpacked_suffix
from .class_folders import read_class_folders
from .delimited import read_delimited
from .excel import read_excel
from .fasttext import looks_like_fasttext, read_fasttext
from .hub_datasets import read_parquet
from .json_files import FENCE, fenced, read_json
from .tagged import looks_tagged, read_aligned_folder, read_tagged

_PARQUET_MAGIC, _ZIP_MAGIC, _OLD_OFFICE_MAGIC = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_FIRST_CHARACTERS = 1000  # of the first line, by which the format is told
_MAX_TITLE_CHARACTERS = 20  # a longer cell is part of a sentence
_JSON_START = re.compile(r'\[?\s*\{\s*"|\[$|\{$')
_MARKUP_START = re.compile(r"<\?xml\s|<!doctype html", re.IGNORECASE)


def _remembered_names(options: ReadOptions) -> list[str]:
    return [name for name in for_model(options).model_columns or () if not name.isdigit()]


def _is_header(line: str, remembered: list[str]) -> bool:
    """A header names a text column, and is not a sentence that happens to hold such a word between commas."""
    titles = [name_key(title.strip('"')) for title in re.split("[,;\t|]", line)]
    names_text = any(set(group) & set(titles) for group in TEXT_NAMES + PAIR_NAMES)
    names_models = bool(remembered) and set(titles) >= set(map(name_key, remembered))
    return len(titles) > 1 and (names_text or names_models) and max(map(len, titles)) < _MAX_TITLE_CHARACTERS


def _text_table(file: TextFile, suffix: str, known: set[str], options: ReadOptions, plain_lines: bool) -> Table:
    undeclared = suffix not in (".csv", ".tsv") and not options.delimiter
    first = next((line.strip()[:_FIRST_CHARACTERS] for line in file if line.strip()), "")
    titled = _is_header(first, _remembered_names(options))
    if suffix == ".xml" or _MARKUP_START.match(first):
        raise InputError(f"{file.path}: XML and HTML are not read. Save the texts and labels as CSV or JSON Lines.")
    if suffix in (".json", ".jsonl", ".ndjson") or (undeclared and _JSON_START.match(first)):
        return read_json(file)
    if FENCE.match(first) and (not (plain_lines and undeclared) or "json" in first.lower()):
        raise fenced(str(file.path), next(number for number, line in enumerate(file, 1) if line.strip()))
    if undeclared and looks_like_fasttext(first):
        return read_fasttext(file)
    if suffix in (".bio", ".iob", ".conll") or ((undeclared or suffix == ".tsv") and not titled and looks_tagged(file)):
        return read_tagged(file)
    if plain_lines and undeclared and not options.text_column_names and not titled:
        return Table(str(file.path), ["text"], ((n, {"text": line.rstrip("\n")}) for n, line in enumerate(file, 1)))
    default = "\t" if suffix == ".tsv" else ","
    return read_delimited(
        file, known, header=options.header, delimiter=options.delimiter, default=default, quote=options.quote_char
    )


def open_table(path: Path, options: ReadOptions, *, plain_lines: bool = False) -> Table:
    """Choose a reader by the file's content and suffix. `plain_lines` reads a .txt file as one text on each line."""
    if path.is_dir():
        read_folder = read_aligned_folder if (path / "seq.in").is_file() else read_class_folders
        return read_folder(path, options.encoding)
    asked = split_names(options.text_column_names) + split_names(options.label_column_name)
    asked += [*_remembered_names(options), *split_names(options.label_levels), *for_model(options).model_levels]
    known = {*USUAL_NAMES, *map(name_key, asked)}
    suffix = unpacked_suffix(path)
    with open_bytes(path) as stream:
        magic = stream.read(len(_ZIP_MAGIC))
    if magic == _PARQUET_MAGIC or suffix == ".parquet":
        return read_parquet(path)
    if magic == _OLD_OFFICE_MAGIC:
        raise InputError(f"{path}: old .xls workbooks, and those with a password, are not read. Save it as CSV.")
    if magic == _ZIP_MAGIC or suffix == ".xlsx":
        return read_excel(path, known, header=options.header, sheet=options.sheet_name)
    file = TextFile(path, options.encoding)
    table = _text_table(file, suffix, known, options, plain_lines)
    table.notes += file.notes()
    return table
