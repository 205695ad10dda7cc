"""Tell the texts that quote an earlier message, whose words would give them its labels."""

import re

_MANY = 0.1  # of the texts
_QUOTE = re.compile(r"^(>|&gt;)+ |^On [^\n]{1,200} wrote:\s*?$|^-{2,10} ?Original Message", re.MULTILINE)


def quotes_a_message(text: str) -> bool:
    return _QUOTE.search(text) is not None


def quotes_note(quoting: int, texts: int) -> list[str]:
    note = (
        f"{quoting} of {texts} texts quote an earlier message, which is read as part of them. "
        "--ignore_pattern '^(>|On .* wrote:).*|^-+ ?Original Message(?s:.*)' leaves it unread."
    )
    return [note] if quoting and quoting >= _MANY * texts else []
