"""The units in which tools count a text. An emoji is one character, two UTF-16 units, and often part of a grapheme."""

import regex

CHARACTERS, UTF_16, GRAPHEMES = UNITS = ("characters", "utf-16", "graphemes")


def to_utf_16(text: str, offset: int) -> int:
    return len(text[:offset].encode("utf-16-le", "surrogatepass")) // 2


def past_crlf(text: str, offset: int, unit: str) -> int:
    """In characters, an offset that was counted in the text with "\\n" for each "\\r\\n", as Python reads files."""
    position = to_characters(text.replace("\r\n", "\n"), offset, unit)
    return position + regex.findall(r"(?s)\r\n|.", text)[: max(position, 0)].count("\r\n")


def to_characters(text: str, offset: int, unit: str) -> int:
    """An offset that lies outside the text stays outside it."""
    if unit == CHARACTERS or offset <= 0:
        return offset
    if unit == GRAPHEMES:
        pieces = regex.findall(r"\X", text)
        return len("".join(pieces[:offset])) + max(offset - len(pieces), 0)
    units = text.encode("utf-16-le", "surrogatepass")
    return len(units[: 2 * offset].decode("utf-16-le", "surrogatepass")) + max(offset - len(units) // 2, 0)
