"""Nothing that is shown begins or ends inside a written word."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import classifier, make_tokenizer
from transformers import pipeline

from modeling_symneural.label_trees.explanation import LabelTree
from symneural.evaluation.mining import mine_phrases

SENTENCES = [
    "the soda isn't cold at 6:45pm",
    "email jane.doe@a.com $1,000.50 now",
    "https://a.org/x?q=1 #fun_day 👩‍👩‍👧 1️⃣ 🇫🇷",
    "it is n't 6 : 45",
    "6:45",
]
NAMES = ["a", "b", "c", "T", "NT"]


def places(value):
    """Every `start` and `end` in a result."""
    if isinstance(value, dict) and "start" in value:
        yield value["start"], value["end"]
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from places(part)


def leaves_of(text, tree):
    parents = {node["parent"] for node in tree}
    return [text[node["start"] : node["end"]] for index, node in enumerate(tree) if index not in parents]


@pytest.mark.parametrize(("leaves", "head"), [("bert", "yield"), ("tokens", "yield"), ("words", "mimll")])
@pytest.mark.parametrize("kind", ["wordpiece", "byte_level", "sentencepiece"])
def test_no_phrase_cuts_a_word_and_the_labels_are_the_models(kind, leaves, head):
    tokenizer = make_tokenizer(kind)
    model = classifier(tokenizer, leaves, head=head, threshold=0.05)
    results = pipeline("span-explanation", model=model, tokenizer=tokenizer)(
        SENTENCES, return_tree=True, return_details=True, top_k=None
    )
    assert any(result["spans"] for result in results)
    assert all(f" {found.phrase} " in f" {found.examples[0].casefold()} " for found in mine_phrases(results, top=99))
    for text, result in zip(SENTENCES, results, strict=True):
        assert all(f" {text} "[start] == f" {text} "[end + 1] == " " for start, end in places(result))
        assert leaves_of(text, result["tree"]) == text.split()
        output = model(**tokenizer(text, return_tensors="pt"))
        if head == "yield":
            decoded = {label for label in output.node_labels[0].tolist() if 0 <= label < 3}
        else:
            decoded = {label for label, node in enumerate(output.label_nodes[0].tolist()) if node >= 0}
        expected = {model.config.id2label[label]: output.logits[0, label].sigmoid().item() for label in decoded}
        assert {label["label"]: label["score"] for label in result["labels"]} == pytest.approx(expected, abs=1e-5)
        assert {span["label"] for span in result["spans"]} == set(expected)


def test_a_text_that_is_cut_inside_a_word_shows_the_whole_word(tokenizer):
    explain = pipeline("span-explanation", model=classifier(tokenizer), tokenizer=tokenizer)
    result = explain("play 6:45 now", max_length=5, return_tree=True)
    assert result["truncated"] and leaves_of(result["text"], result["tree"]) == ["play", "6:45"]


def label_tree(text, nested):
    """Each character but a space is a token. `nested` is a token's number, a pair, or a stop: {label: nested}."""
    offsets = [(place, place + 1) for place, character in enumerate(text) if character != " "]
    tokens, decoded = [], []

    def walk(node, visited):
        label = 4 if isinstance(node, tuple) else 3
        if isinstance(node, dict):
            [(name, node)] = node.items()
            label = NAMES.index(name)
        index = len(tokens)
        tokens.append(None)
        decoded.append(label if visited else -1)
        below = (
            [walk(child, visited and label == 4) for child in node] if isinstance(node, tuple) else [(node, node + 1)]
        )
        tokens[index] = below[0][0], below[-1][1]
        return tokens[index]

    walk(nested, True)
    probabilities = np.where(np.array(decoded)[:, None] == np.arange(5), 0.6, 0.1)
    stops = [(node, label) for node, label in enumerate(decoded) if 0 <= label < 3]
    return LabelTree(text, offsets, NAMES, tokens, probabilities, probabilities[:, :3], np.array(decoded), stops)


@pytest.mark.parametrize(
    ("nested", "expected"),
    [
        (({"a": (0, (1, 2))}, (3, 4)), [("a", "x 6:4")]),
        (((0, (1, 2)), {"a": (3, 4)}), [("a", "6:4 y")]),
        (((0, 1), ({"a": 2}, (3, 4))), [("a", "6:4")]),
        (({"a": (0, (1, 2))}, {"b": (3, 4)}), [("a", "x 6:4"), ("b", "y")]),
        (({"a": (0, (1, 2))}, ({"b": 3}, 4)), [("a", "x"), ("b", "6:4")]),
        (({"a": (0, (1, 2))}, ({"a": 3}, 4)), [("a", "x 6:4")]),
        (((0, {"a": 1}), ({"b": (2, 3)}, 4)), [("a", "6:4"), ("b", "6:4")]),
    ],
)
def test_spans_that_end_or_meet_in_a_word(nested, expected):
    spans = label_tree("x 6:4 y", nested).in_written_words().spans()
    assert [(span["label"], span["text"], span["score"]) for span in spans] == [(*span, 0.6) for span in expected]


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(["x", "6:4", "ab"]), min_size=1, max_size=5), st.data())
def test_any_label_tree_becomes_a_binary_tree_of_words_with_the_same_labels(words, data):
    def draw(first, stop):
        if stop - first == 1:
            node = first
        else:
            split = data.draw(st.integers(first + 1, stop - 1))
            node = draw(first, split), draw(split, stop)
        label = data.draw(st.sampled_from([None] * 5 + NAMES[:4]))
        return {label: node} if label else node

    text = " ".join(words)
    before = label_tree(text, draw(0, len("".join(words))))
    after = before.in_written_words()
    nodes, spans = after.nodes(details=True), after.spans(details=True)
    assert leaves_of(text, nodes) == words and len(nodes) == 2 * len(words) - 1
    assert {label for _, label in after.stops} == {label for _, label in before.stops}
    assert set(places(spans)) <= set(places(nodes))

    def covered(spans):
        return {place for span in spans for place in range(span["start"], span["end"]) if text[place] != " "}

    assert covered(spans) == covered(before.spans())  # the words that any span touched, and no others
    shown = {(node["label"], node["start"], node["end"]) for node in nodes if node["visited"]}
    assert {node for node in shown if node[0] in "abc"} <= {(s["label"], s["start"], s["end"]) for s in spans}


def test_at_a_word_the_two_ways_to_yield_nothing_are_one_outcome(tokenizer):
    model, text = classifier(tokenizer, "words"), "please play jazz for me"
    tree = pipeline("span-explanation", model=model, tokenizer=tokenizer)(text, return_tree=True, return_details=True)
    own = model(**tokenizer(text, return_tensors="pt")).node_logits[0].softmax(-1).tolist()
    nodes = [pair for pair in zip(tree["tree"], own, strict=True) if " " not in text[pair[0]["start"] : pair[0]["end"]]]
    empty = [(node, own) for node, own in nodes if node["label"].startswith("φ")]
    assert empty
    for node, own in empty:
        assert node["label"] == "φ_T" and "φ_NT" not in node["probabilities"]
        assert node["score"] == node["probabilities"]["φ_T"] == pytest.approx(own[-2] + own[-1], abs=1e-5)


def test_the_commands_tree_shows_that_outcomes_probability(trained, cli):
    *_, line = cli("explain", trained, "thanks", "--tree").strip().splitlines()
    shown, probability, word = line.strip().rsplit(maxsplit=2)
    assert (shown, word) == ("(no label)", "thanks") and float(probability) > 0.9
