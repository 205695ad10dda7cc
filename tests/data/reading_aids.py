"""What the readers' tests share."""

import csv
import io
import zipfile
from pathlib import Path

import openpyxl

from symneural.data import ReadOptions, read_corpus

CASES = Path(__file__).parent / "cases"  # small files in the shapes that tools export; they are model-labelled


def read_written(folder, name, content, known=(), **options):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_corpus(folder / name, ReadOptions(**options), known_labels=known)


def read_case(name, **options):
    return read_corpus(CASES / name, ReadOptions(**options))


def column(*cells, title="label"):
    out = io.StringIO()
    csv.writer(out).writerows([("text", title), *(("x", cell) for cell in cells)])
    return out.getvalue()


def pairs(corpus):
    return [(example.text, example.labels) for example in corpus.examples]


def labels(corpus):
    return [example.labels for example in corpus.examples]


def marked(corpus):
    """The text and the label of each gold span."""
    return [(row.text[start:end], label) for row in corpus.examples for start, end, label in row.spans]


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def workbook(*sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()
