"""Find the HTML in a text: its entities and tags, each with what a reader sees in its place."""

import re
from collections.abc import Iterator
from functools import lru_cache
from html import unescape
from html.entities import html5
from html.parser import HTMLParser

Edit = tuple[int, int, str]  # the start and end of some characters, and no more than as many in their place

_BLOCKS = """address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure
    footer form h1 h2 h3 h4 h5 h6 head header hr html li main nav ol p pre section summary table tbody tfoot thead
    title tr ul"""
_INLINE = """a abbr b base bdi bdo big button cite code col colgroup del dfn em font i ins kbd label link mark meta
    nobr q s samp script small span strike strong style sub sup time tt u var wbr"""
_SEEN = (
    dict.fromkeys(_BLOCKS.split(), "\n\n")
    | dict.fromkeys(_INLINE.split(), "")
    | {"br": "\n", "img": " ", "input": " ", "td": " ", "th": " "}
)
_BARE_ATTRIBUTES = {"checked", "clear", "disabled", "download", "hidden", "noshade", "nowrap", "open", "reversed"}
# No search passes the next place at which one could start, so the time is linear. The parser's is not, on a whole text.
_CANDIDATE = re.compile(
    r"""(?P<unseen> <!--(?:(?!<!--).)*?--> | <(?P<code>script|style)[\s>](?:(?!<(?P=code)).)*?</(?P=code)\s*>
            | <(?:!doctype|\?xml)\s[^<>]*> )
        | (?P<tag> </?[a-z][a-z\d:-]*+ (?=\s|/?>) (?: =\s*"[^"<]*" | =\s*'[^'<]*' | [^<>] )*+ > ) (?P<line_end> \r?\n )?
        | & (?:amp;)* (?P<entity> \#\d{1,7}; | \#x[\da-f]{1,6}; | [a-z][a-z\d]{1,31}; )""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE | re.ASCII,
)


class _Tag(HTMLParser):
    """Reads one tag."""

    def __init__(self, written: str) -> None:
        super().__init__()
        self.name, self.attributes = "", dict[str, str | None]()
        self.feed(written)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.name, self.attributes = tag, dict(attrs)

    def handle_endtag(self, tag: str) -> None:
        self.name = tag


@lru_cache(maxsize=256)
def _seen_for_tag(written: str) -> str | None:
    """`None` for what only looks like a tag: List<String>, <kim@example.com>, or "a <b and c> d"."""
    tag = _Tag(written)
    if '="' in written or "='" in written:
        return _SEEN.get(tag.name, "")
    if any(value is None and name not in _BARE_ATTRIBUTES for name, value in tag.attributes.items()):
        return None
    return "" if tag.name == "o:p" else _SEEN.get(tag.name)  # Outlook ends each paragraph with that


def markup_edits(text: str) -> Iterator[Edit]:
    """In order. An entity needs its semicolon, and may have been escaped more than once.

    >>> list(markup_edits("<b>R&D</b> &amp;lt;3"))
    [(0, 3, ''), (6, 10, ''), (11, 19, '<')]
    """
    for found in _CANDIDATE.finditer(text):
        if found["unseen"]:
            yield *found.span(), ""
        elif entity := found["entity"]:
            if entity[0] == "#" or entity in html5:
                yield *found.span(), unescape(f"&{entity}")
            elif escaped := found.start("entity") - found.start() - 1:
                yield found.start(), found.start() + escaped + 1, "&"
        elif (seen := _seen_for_tag(found["tag"])) is not None:
            yield *found.span(0 if "\n" in seen else "tag"), seen
