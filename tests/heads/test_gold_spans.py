"""The losses of rows with spans, and of a teacher's probabilities, against an enumeration of the label trees."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from additive_cases import make, trees_with
from brute_force import Case
from tiny import classifier
from transformers import BertTokenizer

from modeling_symneural import SymNeuralConfig
from modeling_symneural.heads.gold_spans import PIECE_COST, boundary_losses, mark_words
from modeling_symneural.heads.supervision import Supervision
from modeling_symneural.legacy.conditional_heads import AdditiveHead
from modeling_symneural.methods.method_table import method_of
from modeling_symneural.structures.chart import plan_trees
from modeling_symneural.structures.encoding import Encoding

MULTI = {"problem_type": "multi_label_classification", "num_labels": 3}
# Each row's words, labels, gold spans and rejected spans.
ROWS = [
    (5, [0, 1], [(1, 3, 0), (4, 5, 0)], [(0, 1, 1)]),
    (4, [1, 2], [(0, 3, 2)], []),
    (4, [0, 2], [], [(1, 3, 0), (0, 4, 1)]),
    (4, [1], [(0, 2, 1), (2, 4, 1)], []),
    (3, [0, 1], [], []),
]


def padded(rows):
    most = max(map(len, rows))
    return torch.tensor([[*row, *[(-1, -1, -1)] * (most - len(row))] for row in rows]).view(len(rows), most, 3).long()


def encoding_of(forest, log_weights=None):
    first = forest.start[forest.roots][forest.row]
    spans = np.stack([forest.start - first, forest.end - first], 1)
    return Encoding(forest, None, spans, forest.end - forest.start, forest.start, None, log_weights)


def supervision(encoding, rows):
    gold = np.array([np.isin(range(3), labels) for _, labels, _, _ in rows])
    marks = mark_words(encoding, gold, padded([row[2] for row in rows]), padded([row[3] for row in rows]))
    return Supervision(gold, None, 0.0, None, marks)


def agreement(found, labels, gold, rejected, exclusive):
    """The weight of a label tree's spans: 0 unless they agree with the row, and less for each piece of a gold span."""
    counts, placed = Counter(label for *_, label in found), {label for *_, label in gold}

    def words(spans):
        return {(word, label) for start, end, label in spans for word in range(start, end)}

    pieces = [span for span in found if span[2] in placed]
    agrees = (
        set(counts) == set(labels)
        and (exclusive == "none" or all(counts[label] == 1 for label in set(labels) - placed))
        and not words(found) & words(rejected)
        and words(pieces) == words(gold)
        and all(any(words([piece]) <= words([span]) for span in gold) for piece in pieces)
    )
    return agrees * math.exp(-PIECE_COST * len(set(pieces) - set(gold)))


@pytest.mark.parametrize(("exclusive", "bonus"), [("exact", 0.0), ("none", 0.0), ("none", 0.7)])
@pytest.mark.parametrize("chart", [False, True])
@pytest.mark.parametrize("seed", range(2))
def test_the_likelihood_counts_the_label_trees_that_agree(seed, chart, exclusive, bonus):
    case = Case(seed, chart, lengths=[row[0] for row in ROWS])
    encoding = encoding_of(case.forest, case.scores().log_weights)
    config, target = SymNeuralConfig(exclusive=exclusive, word_bonus=bonus, **MULTI), supervision(encoding, ROWS)
    losses = method_of(config).head(config).row_losses(config, encoding, case.logits, target)
    for row, (_, labels, gold, rejected) in enumerate(ROWS):
        agreeing = total = 0.0
        for weight, stops in case.outcomes(row):
            found = [(*encoding.spans[cell].tolist(), label) for cell, label in stops]
            if gold or rejected:
                weight *= math.exp(bonus * sum(min(end - start, 4) for start, end, _ in found))
            agreeing += weight * agreement(found, labels, gold, rejected, exclusive)
            total += weight
        assert float(losses[row]) == pytest.approx(-math.log(agreeing / total))


@pytest.mark.parametrize("bonus", [0.0, 0.7])
@pytest.mark.parametrize("chart", [False, True])
@pytest.mark.parametrize(("gold", "rejected"), [([(0, 2, 1), (3, 4, 1)], []), ([], [(1, 3, 1)])])
def test_an_additive_head_adds_the_probability_of_the_spans_given_the_label(gold, rejected, chart, bonus):
    case, encoding, config = make(0, chart, word_bonus=bonus)
    encoding = replace(encoding, spans=encoding_of(case.forest).spans)
    case.logits -= 3  # so that no row pays for its coverage
    target = supervision(encoding, [(4, [1], gold, rejected), (1, [0], [], [(0, 1, 0)]), (3, [2], [], [])])
    head = AdditiveHead(config)
    gained = head.row_losses(config, encoding, case.logits, target)
    gained = gained - head.row_losses(config, encoding, case.logits, replace(target, marks=None))
    trees = [
        (weight, [(*encoding.spans[cell].tolist(), 1) for cell in cells])
        for weight, cells in trees_with(1, case.forest.roots[0], case, encoding, bonus)
        if cells
    ]
    agreeing = sum(weight * agreement(found, [1], gold, rejected, "none") for weight, found in trees)
    assert gained.tolist() == pytest.approx([-math.log(agreeing / sum(weight for weight, _ in trees)), 0, 0], abs=1e-6)


def test_the_parser_learns_to_split_at_a_spans_ends_before_its_inside():
    rows = [(2, [0], [(0, 2, 0)], []), (6, [0, 1], [(1, 4, 0), (4, 6, 1)], []), (2, [0], [(1, 2, 0)], [])]
    encoding = encoding_of(plan_trees([list(range(row[0] - 1)) for row in rows]))
    scores = torch.randn(3, 5, generator=torch.Generator().manual_seed(0))
    contests = [[0, 1, 2], [3, 1, 2], [3, 4]]  # the gap at an end, and then those inside
    expected = -sum(float(scores[1, gaps].log_softmax(0)[0]) for gaps in contests)
    losses = boundary_losses(scores, encoding, supervision(encoding, rows).marks)
    assert losses.tolist() == pytest.approx([0, expected, 0])


def test_spans_that_no_label_tree_can_have_give_way():
    rows = [(4, [0, 1], [(0, 4, 0), (1, 2, 1)], []), (2, [0, 1], [(0, 2, 0)], []), (2, [0, 1, 2], [], [(0, 2, 2)])]
    case = Case(0, True, lengths=(4, 2, 2))
    encoding = encoding_of(case.forest, case.scores().log_weights)
    target, config = supervision(encoding, rows), SymNeuralConfig(**MULTI)
    assert target.marks.label.tolist() == [0, 1, 0, 0, 0, 0, -1, -1]
    assert target.marks.open_labels.tolist() == [[False] * 3, [False] * 3, [True, True, False]]
    assert method_of(config).head(config).row_losses(config, encoding, case.logits, target).max() < 100


@pytest.mark.parametrize("leaves", ["bert", "tokens"])
def test_a_span_grows_to_whole_words_and_negations_and_ends_with_its_sentence(leaves):
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        "it",
        "is",
        "not",
        "good",
        "play",
        "##ing",
        "jazz",
        "now",
        ".",
        "very",
    ]
    tokenizer = BertTokenizer(vocab={token: index for index, token in enumerate(pieces)})
    model = classifier(tokenizer, leaves, backbone={"phrasing": True}, objective="conditional")
    inputs = tokenizer(["now", "it is not good playing jazz now . jazz is good"], padding=True, return_tensors="pt")
    spans, labels = padded([[], [(4, 5, 0), (6, 11, 1)]]), torch.tensor([[0, 0, 0], [1, 1, 0]])
    marks = mark_words(
        model.symneural.encode(inputs.input_ids, inputs.attention_mask).tree, labels.bool().numpy(), spans, None
    )
    # now | it, is, not good, playing, jazz, now, ., jazz, is, good
    assert marks.label.tolist() == [-1, -1, -1, 0, 1, 1, 1, 1, 1, -1, -1]
    assert len(set(marks.span[4:8])) == 1 and marks.span[8] != marks.span[7]
    assert model(**inputs, labels=labels, gold_spans=spans).loss < 1000


@pytest.mark.parametrize(
    ("leaves", "settings"),
    [
        ("vectors", {}),
        ("words", {"top_down_layers": 1}),
        ("words", {"objective": "paper"}),
        ("words", {"chart_sum": False}),
    ],
)
def test_spans_teach_any_backbone_and_objective(tokenizer, leaves, settings):
    model = classifier(tokenizer, leaves, **settings)
    inputs = tokenizer(["please play jazz now", ""], padding=True, return_tensors="pt")
    inputs["labels"] = torch.tensor([[1, 1, 0], [0, 0, 0]])
    plain = model(**inputs).loss
    assert model(**inputs, gold_spans=torch.full((2, 1, 3), -1)).loss == plain
    assert plain < model(**inputs, gold_spans=padded([[(2, 4, 1)], []])).loss < 1000


@pytest.mark.parametrize(
    ("settings", "spans", "message"),
    [
        ({"head": "root"}, [[[1, 2, 0]]], "Only the head 'yield'"),
        ({}, [[1, 2, 0]], "must have the shape"),
        ({}, [[[2, 1, 0]]], "a start, an end"),
        ({}, [[[1, 2, 3]]], "a start, an end"),
        ({}, [[[1, 2, 1]]], "not among its labels"),
    ],
)
def test_bad_spans_are_refused(tokenizer, settings, spans, message):
    inputs = tokenizer(["play jazz"], return_tensors="pt")
    with pytest.raises(ValueError, match=message):
        classifier(tokenizer, **settings)(**inputs, labels=torch.tensor([[1, 0, 0]]), gold_spans=torch.tensor(spans))


@pytest.mark.parametrize(
    ("multi_label", "settings"),
    [
        (False, {"objective": "conditional"}),
        (True, {"objective": "conditional"}),
        (False, {"objective": "grouped"}),
        (True, {"objective": "grouped"}),
        (False, {"head": "root"}),
        (True, {"head": "mimll"}),
    ],
)
def test_a_teachers_probabilities_are_the_targets_of_the_logits(tokenizer, multi_label, settings):
    model = classifier(tokenizer, multi_label=multi_label, chart_sum=False, **settings)
    inputs = tokenizer(["please play jazz now"], return_tensors="pt")
    inputs["labels"] = torch.tensor([[0, 1, 0]])
    targets = torch.tensor([[[0.1, 0.6, 0.3]], [[0.2, 0.8, 0.0]]])
    entropy = torch.nn.BCEWithLogitsLoss(reduction="sum") if multi_label else torch.nn.CrossEntropyLoss()
    with torch.no_grad():
        first, second = (model(**inputs, target_probabilities=target) for target in targets)
    expected = entropy(first.logits, targets[0]) - entropy(first.logits, targets[1])
    assert float(first.loss - second.loss) == pytest.approx(float(expected), abs=1e-4)
    with pytest.raises(ValueError, match="target_probabilities must"):
        model(**inputs, target_probabilities=targets[0] * 2)
