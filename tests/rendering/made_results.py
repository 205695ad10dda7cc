"""Results in the pipeline's form, made without a model."""

import re


def _place(text, phrase):
    start = text.index(phrase)
    return {"start": start, "end": start + len(phrase), "text": phrase}


def _tree(text, spans, below):
    """A tree that splits off each span whole, and otherwise halves. Nodes inside a span have the label `below`."""
    words, nodes = [match.span() for match in re.finditer(r"\S+", text)], []
    stops = {(span["start"], span["end"]): span["label"] for span in spans}

    def add(part, parent, inside):
        start, end = part[0][0], part[-1][1]
        label = below or inside if inside else stops.get((start, end))
        # As in a trained model, a word that gives nothing is decoded as φ_T, and has its probability on φ_NT.
        shown, odds = (label, {label: 0.9, "φ_NT": 0.1}) if label else ("φ_NT", {"φ_NT": 0.997})
        shown = "φ_T" if len(part) == 1 and not label else shown
        node = {"start": start, "end": end, "label": shown, "score": odds.get(shown, 0.0), "probabilities": odds}
        nodes.append(node | {"parent": parent, "visited": not inside})
        index = len(nodes) - 1
        gaps = [gap for gap in range(1, len(part)) if label or not any(a < part[gap][0] < b for a, b in stops)]
        if gaps:
            gap = min(gaps, key=lambda gap: abs(2 * gap - len(part)))
            add(part[:gap], index, label)
            add(part[gap:], index, label)

    add(words, None, None)
    return nodes


def result(text, phrases=None, *, others=(), below=None, **more):
    """`phrases` has each label's span, and `others` each alternative's label, score and phrases."""
    spans = [{"label": label, "score": 0.9, **_place(text, phrase)} for label, phrase in (phrases or {}).items()]
    made = {
        "text": text,
        "truncated": False,
        "labels": [{"label": span["label"], "score": 0.9} for span in spans],
        "spans": sorted(spans, key=lambda span: span["start"]),
        "tree": _tree(text, spans, below),
    }
    if others:
        made["alternatives"] = [
            {"label": label, "score": score, "spans": [_place(text, phrase) for phrase in found]}
            for label, score, *found in others
        ]
    return made | more


def marked(markup, *, empty=(), score=0.9, **more):
    """A result with shares and cores, from a text such as "Been [on *hold* again|service 0.7] today".

    `empty` has the labels with no clear evidence.
    """
    text, spans = "", []
    for before, phrase, label, share in re.findall(r"([^[]*)(?:\[(.*?)\|(\S+) ([\d.]+)\])?", markup):
        text += before
        start, cores = len(text), []
        for index, words in enumerate(phrase.split("*")):
            if index % 2:
                place = {"start": len(text), "end": len(text) + len(words), "text": words}
                cores.append({"label": label, "score": score, **place})
            text += words
        if phrase:
            place = {"start": start, "end": len(text), "text": text[start:]}
            spans.append({"label": label, "score": score, **place, "share": float(share), "cores": cores})
    tree = _tree(text, spans, None)
    nowhere = {"start": 0, "end": 0, "text": "", "share": 0.0, "cores": []}
    spans = [{"label": label, "score": score, **nowhere} for label in empty] + spans
    labels = [{"label": label, "score": score} for label in dict.fromkeys(span["label"] for span in spans)]
    made = {"text": text, "truncated": False, "labels": labels, "spans": spans, "tree": tree}
    return made | {"novelty": None, "abstain": None} | more


def phrase(text, markup, label, without, share, **more):
    """A span of a model that reads each phrase alone. Its core is between the asterisks of `markup`."""
    core = {"label": label, "score": 0.9, **_place(text, markup.split("*")[1])}
    effect = {"score_without": without, "share": share, "cores": [core]}
    return {"label": label, "score": 0.9, **_place(text, markup.replace("*", "")), **effect, **more}


def read(text, labels, spans, **more):
    """A result of such a model. `labels` has the scores."""
    labels = [{"label": label, "score": score} for label, score in labels.items()]
    return {"text": text, "truncated": False, "labels": labels, "spans": spans, "against": []} | more


_DINNER = "😀 Great pizza, but we waited an hour and the waiter was rude"
DINNER = read(
    _DINNER,
    {"bad": 0.95},
    [
        phrase(_DINNER, "but we *waited* an hour", "bad", 0.91, 0.25),
        phrase(_DINNER, "and the waiter was *rude*", "bad", 0.45, 0.75),
    ],
    against=[phrase(_DINNER, "*Great* pizza", "good", 0.99, 1.0, against="bad")],
    alternatives=[
        {
            "label": "good",
            "score": 0.04,
            "spans": [phrase(_DINNER, "*Great* pizza", "good", 0.01, 1.0)],
            "against": [phrase(_DINNER, "and the waiter was *rude*", "bad", 0.5, 0.8, against="good")],
        }
    ],
    phrases=[
        _place(_DINNER, words) | {"evidence": {"bad": bad, "good": good}}
        for words, bad, good in [
            ("Great pizza", -4.0, 2.5),
            ("but we waited an hour", 2.0, -3.0),
            ("and the waiter was rude", 4.0, -5.0),
        ]
    ],
)
_LUNCH = "A cheap and tasty lunch, on Monday"
LUNCH = read(
    _LUNCH,
    {"food": 0.9, "price": 0.8},
    [
        phrase(_LUNCH, "A cheap and *tasty* lunch", "food", 0.02, 1.0),
        phrase(_LUNCH, "A *cheap* and tasty lunch", "price", 0.03, 1.0),
    ],
)
ON_HOLD = marked(
    "😀 Been [on *hold*|service 0.4]  [for *hours*|service 0.3], [what a *hot* *mess*|service 0.2]",
    empty=["neutral"],
    novelty=0.97,
    abstain="unfamiliar",
)
TWEETS = [
    marked("Thanks for [*another* *delay*|good 1]", score=0.6, gold=["bad"], abstain="unsure", novelty=0.4),
    marked("[*Thanks* a lot|good 1] for losing my bag", score=0.8, gold=["bad"]),
    marked("[Many *thanks*|good 0.6] for [a *great* wait|good 0.3]", score=0.7, gold=["bad"]),
    marked("[A long *delay*|bad 1] and no bag", score=0.99, gold=["bad"]),
    marked("[Another *delay*|bad 1] today", score=0.95, gold=["bad"]),
    marked("Is there [a *delay*|bad 1] for my bag?", score=0.9, gold=["neutral"]),
    marked("Flying to Denver", empty=["neutral"], score=0.9, gold=["neutral"]),
    marked("[*Great* crew|good 1]", score=0.98, gold=["good"]),
]
REVIEWS = [
    result(
        "Great pizza and a nice terrace", {"Food": "Great pizza", "Amenity": "nice terrace"}, gold=["Food", "Amenity"]
    ),
    result("great  PIZZA again", {"Food": "great  PIZZA"}, gold=["Food"]),
    result("The soup was cheap", {"Food": "soup"}, gold=["Food", "Price"]),
    result("Free parking nearby", {"Price": "Free"}, gold=["Amenity"]),
    result("😀 We sat outside (really)", gold=["Amenity"]),
    result("A nice terrace", {"Amenity": "nice terrace"}, gold=["Amenity"]),
]
LONG_NAMES = [f"balance_not_updated_after_cheque_or_cash_deposit_{number}" for number in range(77)]
BANKING = [
    result(
        f"I paid in a cheque on day {number} and it is not there", {name: "a cheque"}, gold=[name], below=LONG_NAMES[0]
    )
    for number, name in enumerate(LONG_NAMES)
]
