"""Words for each emoji, from which its embedding starts."""

import math
import re
from collections import Counter
from functools import cache

import emoji

# A name says what an emoji looks like: "red heart", "face with steam from nose". For these, which people use for a
# feeling that the name leaves out, the feeling stands in its place.
_FEELINGS = {
    "love": "❤🧡💛💚💙💜🤎🖤🤍🩷🩵🩶♥❣💕💞💓💗💖💘💝💟🫶😍🥰😻",
    "love kiss": "😘😗😙😚😽💋",
    "funny laughing": "😂🤣😹😆",
    "happy": "😀😃😄😁😊☺🙂😺😸🤗",
    "good": "👍👌",
    "excellent": "👏💯🤩",
    "happy celebration": "🎉🎊🥳🙌",
    "thanks": "🙏",
    "bad": "👎💩",
    "angry": "😤😾🤬🖕💢",
    "annoyed": "🙄😒😑🤦",
    "sad": "😔🙁☹🥺",
    "upset": "😩😫😣😖",
}


@cache
def emoji_words() -> dict[str, dict[str, float]]:
    """Each emoji of one character, and each flag, with its words and their weights.

    The words are those of its Unicode (CLDR) name. One that many names have, such as "face", weighs little.
    """
    names = {
        sign: re.findall(r"[^\W_]+", entry["en"])
        for sign, entry in emoji.EMOJI_DATA.items()
        if len(sign) == 1 or "🇦" <= sign[0] <= "🇿"
    }
    counts = Counter(word for name in names.values() for word in set(name))
    words = {sign: {word: math.log(len(names) / counts[word]) for word in name} for sign, name in names.items()}
    return words | {sign: dict.fromkeys(feeling.split(), 1.0) for feeling, signs in _FEELINGS.items() for sign in signs}
