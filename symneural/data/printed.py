"""Read a collection that a program printed into a cell: JSON, Python, NumPy, PyTorch, R or PostgreSQL."""

import ast
import json
import re
import warnings
from itertools import accumulate
from typing import Any

from .errors import InputError
from .limits import MAX_NESTING, check_value, too_deep

_EMPTY = ("set()", "frozenset()", "character(0)", "list()")
_CALL = re.compile(r"(?:np\.)?(?:array|tensor|frozenset|list)\(([\[{].*[\]}])(?:,\s*\w+=.*)?\)", re.DOTALL)
_NUMPY_SCALAR = re.compile(r"""np\.\w+\(('[^']*'|"[^"]*"|[^()]*)\)|np\.(True|False)_""")
_ITEM = re.compile(r"""'[^']*'|"[^"]*"|-?\d+\.?\d*(?:e[-+]?\d+)?(?![^\s\]])|True|False|\.\.\.""")
_QUOTED = re.compile(r'"[^"]*"')
_BRACKETS = ("[]", "()", "{}")


def _literal(text: str, place: str) -> Any:
    """The text's value in JSON or Python, or else the text."""
    try:
        return json.loads(text)
    except RecursionError:
        raise too_deep(place) from None
    except ValueError:
        pass
    try:
        with warnings.catch_warnings(action="ignore"):  # about escapes in the user's text
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if len(text) - len(text.lstrip("[({")) > MAX_NESTING:
            raise too_deep(place) from None
        return text


def _closes_at_the_end(text: str, brackets: str) -> bool:
    """Whether the first opening bracket belongs to the last character, unlike in "[Docs] wrong page [EU]"."""
    steps = [1 if character == brackets[0] else -1 for character in _QUOTED.sub("", text) if character in brackets]
    return all(depth > 0 for depth in accumulate(steps[:-1]))


def parse_printed(value: Any, place: str) -> Any:
    """The list or dict that a string shows. Any other value comes back as it is, but a tuple or a set as a list."""
    if not isinstance(value, str):
        return list(value) if isinstance(value, tuple | set) else value
    text = value.strip()
    if not text.endswith((")", "]", "}")):
        return value
    if text in _EMPTY:
        return []
    if call := _CALL.fullmatch(text):
        text = call[1]
    elif text.startswith("c("):
        text = f"[{text[2:-1]}]"
    if text[0] + text[-1] not in _BRACKETS:
        return value
    text = _NUMPY_SCALAR.sub(lambda scalar: scalar[1] or scalar[2] or "", text)
    inside = text[1:-1]
    if text[0] == "[" and not _ITEM.sub("", inside).strip():  # NumPy's way, with no commas
        items = _ITEM.findall(inside)
        if "..." in items:
            raise InputError(f"{place}: the array was cut short with '...' when it was printed. Save it as a list.")
        return [_literal(item, place) for item in items]
    parsed = _literal(text, place)
    check_value(parsed, place)
    if isinstance(parsed, list | tuple | set | dict):
        return parsed if isinstance(parsed, dict) else list(parsed)
    # Bare words, as in [a, b] or {a,"b c"}. Round brackets around words belong to a name.
    if text[0] == "(" or not _closes_at_the_end(text, text[0] + text[-1]):
        return value
    return [item.strip().strip('"') for item in inside.split(",")]
