"""The contract that every backbone, kind of leaf, tokenizer and head keeps."""

import copy
import itertools

import pytest
import torch
from tiny import DEVICE, TEXTS, VARIANTS, classifier, make_tokenizer

from modeling_symneural import SymNeuralConfig, SymNeuralForSequenceClassification
from modeling_symneural.backbones import encoder_passes
from modeling_symneural.heads.span_prior import WordCosts


@pytest.fixture(params=VARIANTS)
def pair(request):
    kind, settings = VARIANTS[request.param]
    return classifier(make_tokenizer(kind), **settings).to(DEVICE), make_tokenizer(kind)


def encode(tokenizer, texts=TEXTS, **options):
    return tokenizer(texts, padding=True, return_tensors="pt", **options)


def pretrains(model):
    return model.config.backbone_config.leaf_unit == "token" and model.config.backbone_config.has_chart


def gold(model, rows=None):
    ids = torch.arange(rows or len(TEXTS)) % 3
    return torch.stack([ids == 0, ids < 2, ids < 0], 1) if model.config.multi_label else ids


@pytest.mark.parametrize("side", ["left", "right"])
def test_a_text_gives_the_same_result_alone_and_in_a_batch(pair, side):
    model, tokenizer = pair
    texts = [*TEXTS, "now " * 70]
    inputs, labels = encode(tokenizer, texts, padding_side=side), gold(model, len(texts))
    batch, losses = model(**inputs, labels=labels), []
    for row, text in enumerate(texts):
        alone = model(**encode(tokenizer, [text]), labels=labels[row : row + 1])
        nodes, shift = alone.node_spans.shape[1], inputs.attention_mask[row].argmax() * bool(text.strip())
        torch.testing.assert_close(batch.logits[row], alone.logits[0], atol=1e-4, rtol=1e-4)
        torch.testing.assert_close(batch.node_logits[row, :nodes], alone.node_logits[0], atol=1e-4, rtol=1e-4)
        assert torch.equal(batch.node_spans[row, :nodes] - shift, alone.node_spans[0])
        assert torch.equal(batch.node_labels[row, :nodes], alone.node_labels[0])
        assert (batch.node_spans[row, nodes:] == -1).all()
        losses.append(alone.loss)
    torch.testing.assert_close(batch.loss, torch.stack(losses).mean())


def test_the_decoded_labels_are_those_of_the_logits(pair):
    model, tokenizer = pair
    output = model(**encode(tokenizer, [TEXTS[0], TEXTS[3], TEXTS[6]]))
    for row, (logits, labels) in enumerate(zip(output.logits, output.node_labels.tolist(), strict=True)):
        labels = labels if model.config.head == "yield" else (output.label_nodes[row] >= 0).nonzero()[:, 0].tolist()
        expected = (logits > 0).nonzero()[:, 0].tolist() if model.config.multi_label else [logits.argmax().item()]
        found = set(labels) & {0, 1, 2}  # a reason's label may have no clear evidence, and then no node
        assert found <= set(expected) if model.config.gives_reasons else found == set(expected)


@pytest.mark.parametrize("decoding", ["consistent", "paper"])
def test_a_single_label_model_always_gives_one_label(tokenizer, decoding):
    for seed in range(5):
        model = classifier(tokenizer, multi_label=False, decoding=decoding, seed=seed)
        assert all(len(set(row) & {0, 1, 2}) == 1 for row in model(**encode(tokenizer)).node_labels.tolist())


def test_special_tokens_are_no_leaves_and_no_label_splits_a_word(pair):
    model, tokenizer = pair
    text = "unplayable reserving qzx"
    inputs = tokenizer(text, return_tensors="pt")
    output = model(**inputs)
    assert output.node_spans[0, 0, 0] >= 1 and output.node_spans[0, 0, 1] == inputs.input_ids.shape[1] - 1
    visited = output.node_spans[0][output.node_labels[0] >= 0].tolist()
    for start, end in visited:
        assert set(tokenizer.decode(inputs.input_ids[0, start:end]).split()) <= set(text.split())


def test_labels_teach_the_parser_through_a_chart_or_sampled_trees_only(pair):
    model, tokenizer = pair
    model.train()(**encode(tokenizer), labels=gold(model)).loss.backward()
    last = ("parser.scorer.0.weight", "parser.transition.weight", "parser.query.weight")
    taught = any(weight.grad is not None for name, weight in model.named_parameters() if name.endswith(last))
    assert taught == (model.config.uses_chart or model.config.backbone_config.parser in ("reinforce", "gumbel"))
    assert model.head.output.weight.grad.abs().sum() > 0
    assert all(weight.grad.isfinite().all() for weight in model.parameters() if weight.grad is not None)


def test_a_chart_of_window_1_is_the_parsers_tree(tokenizer):
    model = classifier(tokenizer, "tokens", backbone={"window_size": 1})
    on_chart = model(**encode(tokenizer), labels=gold(model)).loss
    model.config.chart_sum = False
    torch.testing.assert_close(model(**encode(tokenizer), labels=gold(model)).loss, on_chart)


@pytest.mark.parametrize("leaves", ["bert", "tokens"])
def test_the_charts_cells_on_the_parsers_tree_have_the_states_of_inference(tokenizer, leaves):
    model = classifier(tokenizer, leaves)
    inputs = encode(tokenizer, TEXTS[-1:])
    result = model.symneural.backbone.encode(inputs.input_ids, inputs.attention_mask, chart=True)
    in_chart = dict(zip(map(tuple, result.chart.spans), result.chart.states, strict=True))
    torch.testing.assert_close(torch.stack([in_chart[tuple(span)] for span in result.tree.spans]), result.tree.states)


@pytest.mark.parametrize(
    ("objective", "exclusive"),
    list(itertools.product(["grouped", "paper", "full_permutation"], ["none", "paper", "exact"])),
)
def test_every_objective_takes_no_label_and_more_labels_than_words(tokenizer, objective, exclusive):
    model = classifier(tokenizer, objective=objective, exclusive=exclusive)
    for labels in (torch.zeros(len(TEXTS), 3), torch.ones(len(TEXTS), 3)):
        assert 0 < model(**encode(tokenizer), labels=labels).loss < 100


def test_multi_hot_labels_may_have_any_dtype(tokenizer):
    model = classifier(tokenizer)
    dtypes = (torch.bool, torch.int8, torch.long, torch.float16, torch.float64)
    assert len({model(**encode(tokenizer), labels=gold(model).to(dtype)).loss.item() for dtype in dtypes}) == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [([0, 3], "from 0 to 2"), ([0.5, 1], "whole numbers"), ([[0, 2, 0]] * 2, "0 or 1"), ([[0, 1]] * 2, "multi-hot")],
)
def test_bad_labels_are_named(tokenizer, labels, message):
    with pytest.raises(ValueError, match=message):
        classifier(tokenizer)(**encode(tokenizer, TEXTS[:2]), labels=torch.tensor(labels))


def test_the_label_minus_100_skips_a_row(tokenizer):
    model = classifier(tokenizer, multi_label=False)
    both = model(**encode(tokenizer, TEXTS[:2]), labels=torch.tensor([1, -100])).loss
    torch.testing.assert_close(both, model(**encode(tokenizer, TEXTS[:1]), labels=torch.tensor([1])).loss)


def test_the_first_labels_settle_an_unset_problem_type(tokenizer):
    model = classifier(tokenizer)
    model.config.problem_type = None
    model(**encode(tokenizer, TEXTS[:1]), labels=torch.tensor([[1, 1, 0]]))
    assert model.config.multi_label


def test_inputs_embeds_give_the_same_result_and_a_gradient(pair):
    model, tokenizer = pair
    inputs = encode(tokenizer, TEXTS[:2])
    embeds = model.get_input_embeddings()(inputs.input_ids.to(DEVICE)).detach().requires_grad_()
    logits = model(inputs_embeds=embeds, attention_mask=inputs.attention_mask).logits
    torch.testing.assert_close(logits, model(**inputs).logits)
    assert torch.autograd.grad(logits.sum(), embeds)[0].abs().sum() > 0


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("mode", ["autocast", "weights"])
def test_half_precision_is_finite_with_the_programs_in_float32(pair, dtype, mode):
    model, tokenizer = pair
    model.config.self_supervised_weight = float(pretrains(model))
    model = model.to(dtype) if mode == "weights" else model
    with torch.autocast(DEVICE.type, dtype, enabled=mode == "autocast"):
        output = model.train()(**encode(tokenizer), labels=gold(model))
    output.loss.backward()
    assert output.logits.dtype == output.loss.dtype == torch.float32
    assert output.logits.isfinite().all() and output.loss.isfinite()
    assert all(weight.grad.isfinite().all() for weight in model.parameters() if weight.grad is not None)


@pytest.mark.parametrize(("objective", "nats"), [("grouped", 1), ("conditional", 0)])
def test_common_words_cost_each_slot_a_nat_until_the_priors_have_risen(tokenizer, objective, nats):
    """The objective of format version 2 keeps its loss."""
    model = classifier(tokenizer, objective=objective, length_prior=0, word_prior=0)
    inputs, labels = encode(tokenizer, ["play jazz now"]), torch.tensor([[1, 0, 1]])
    free = model(**inputs, labels=labels).loss.item()
    model.word_costs = WordCosts([(inputs.input_ids[0].tolist(), labels) for labels in ([0], [1], [2])], 3, True)
    for scale in (0, 0.25, 1):
        model.prior_scale = scale
        assert model(**inputs, labels=labels).loss.item() == pytest.approx(free + 2 * nats * (1 - scale), abs=1e-4)


def test_every_tensor_is_made_on_the_models_device(pair):
    """With another default device, a tensor that is made without naming one cannot meet the model's."""
    model, tokenizer = pair
    inputs, labels = encode(tokenizer), gold(model)
    neutral = torch.arange(len(TEXTS)) == 1 if model.config.head == "yield" else None
    model.word_costs = WordCosts([([5, 6], [0])], 3, True)
    model.config.self_supervised_weight = float(pretrains(model))
    with torch.device("meta"):
        output = model.train()(**inputs, labels=labels, neutral=neutral, output_subtree_logits=True)
        trees = model.eval().symneural(**inputs, trees_from_chart=pretrains(model))
    assert {value.device.type for value in (*output.values(), *trees.values())} == {DEVICE.type}


def test_windows_past_the_encoders_positions_give_each_word_its_own_state(tokenizer):
    """With no layers and no positions a word's state is known, so any slip in the windows would show."""
    model = classifier(tokenizer)
    leaves = model.symneural.backbone.leaves
    leaves.encoder.encoder.layer = leaves.encoder.encoder.layer[:0]
    leaves.encoder.embeddings.position_embeddings.weight.data.zero_()
    for length in (38, 39, 40, 71, 72, 150):
        ids = torch.randint(5, 30, (1, length), generator=torch.Generator().manual_seed(length))
        output = model.symneural(torch.nn.functional.pad(ids, (1, 1), value=tokenizer.sep_token_id))
        states = output.last_hidden_state[output.node_spans.diff(dim=-1)[..., 0] == 1]
        torch.testing.assert_close(states, model.symneural(ids.T).last_hidden_state[:, 0])


def test_an_encoder_skips_padding_and_gives_the_gradients_of_one_pass(tokenizer, monkeypatch):
    model = classifier(tokenizer, backbone={"freeze_leaf_encoder": False})
    encoder, shapes, gradients = model.symneural.backbone.leaves.encoder, [], []
    encoder.register_forward_hook(lambda module, inputs, output: shapes.append(output.last_hidden_state.shape[:2]))
    inputs = encode(tokenizer, [*TEXTS, " ".join(TEXTS * 2), "", *TEXTS])
    for encoder.training in (True, False):  # not its children, whose dropout would differ
        if not encoder.training:
            monkeypatch.setattr(encoder_passes, "_PADDING_PER_FORWARD_PASS", 10**6)
        model.zero_grad()
        model(**inputs, labels=torch.eye(3)[torch.arange(len(inputs.input_ids)) % 3]).loss.backward()
        gradients.append([weight.grad for weight in encoder.parameters()])
    assert len(shapes) > 2 and sum(shape.numel() for shape in shapes[:-1]) < shapes[-1].numel()
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


def test_cached_leaves_equal_fresh_ones(tokenizer):
    model = classifier(tokenizer)
    expected = model(**encode(tokenizer)).logits
    with model.symneural.backbone.leaves.caching():
        model(**encode(tokenizer, TEXTS[3:5]))
        for _ in range(2):
            torch.testing.assert_close(model(**encode(tokenizer)).logits, expected)


def test_with_context_free_leaves_a_node_depends_only_on_its_own_words_and_subtree(tokenizer):
    phrase = "book a table"

    def logits_of_phrase(model, before, after):
        inputs = encode(tokenizer, [f"{before} {phrase} {after}"])
        start = 1 + len(before.split())
        splits = torch.zeros(inputs.input_ids.shape)
        splits[0, start + 1 : start + 3] = torch.tensor([-3.0, -2.0])
        output = model(**inputs, given_splits=splits)
        spans = output.node_spans[0]
        return output.node_logits[0][(spans[:, 0] >= start) & (spans[:, 1] <= start + 3)]

    for leaves, layers, local in (("tokens", 0, True), ("words", 0, True), ("tokens", 1, False), ("bert", 0, False)):
        model = classifier(tokenizer, leaves, top_down_layers=layers)
        first, second = logits_of_phrase(model, "please", "now"), logits_of_phrase(model, "will it rain", "for me")
        assert len(first) == 5 and torch.allclose(first, second, atol=1e-5) == local


@pytest.mark.parametrize("leaves", ["words", "vectors"])
def test_a_chain_of_4096_words_needs_no_recursion(tokenizer, leaves):
    model = classifier(tokenizer, leaves)
    ids = torch.full((1, 4096), 9)
    with torch.no_grad():
        output = model(ids, given_splits=torch.arange(4096.0)[None])
    assert output.node_spans[0, :3].tolist() == [[0, 4096], [0, 4095], [0, 4094]] and output.logits.isfinite().all()


def test_given_trees_are_followed(pair):
    model, tokenizer = pair
    inputs = tokenizer("a b c d", return_tensors="pt")
    splits = torch.zeros(inputs.input_ids.shape)
    splits[0, inputs.char_to_token(4)] = 1
    for mode in (model.train, model.eval):
        spans = mode()(**inputs, given_splits=splits).node_spans[0].cpu()
        assert tokenizer.decode(inputs.input_ids[0, spans[1, 0] : spans[1, 1]]).strip() == "a b"


def test_saving_and_loading_changes_nothing(pair, tmp_path):
    model, tokenizer = pair
    for weight in model.state_dict().values():
        weight += 0.01  # so that a weight which is initialised again would show
    model.save_pretrained(tmp_path)
    loaded = SymNeuralForSequenceClassification.from_pretrained(tmp_path).to(DEVICE)
    torch.testing.assert_close(loaded.state_dict(), model.state_dict())
    assert [w.requires_grad for w in loaded.parameters()] == [w.requires_grad for w in model.parameters()]
    torch.testing.assert_close(loaded(**encode(tokenizer)).logits, model(**encode(tokenizer)).logits)


def test_outputs_can_be_tuples_and_models_can_be_copied(pair):
    model, tokenizer = pair
    output = copy.deepcopy(model)(**encode(tokenizer), return_dict=False)
    assert isinstance(output, tuple) and torch.equal(output[0], model(**encode(tokenizer)).logits)


def test_phi_nt_starts_near_095_for_any_number_of_labels(tokenizer):
    for count in (2, 200):
        config = SymNeuralConfig(backbone_config=classifier(tokenizer).config.backbone_config, num_labels=count)
        output = SymNeuralForSequenceClassification(config)(**encode(tokenizer, TEXTS[:1]))
        assert output.node_logits.softmax(-1)[..., -1].mean().item() == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize(
    "setting", [{"objective": "best"}, {"threshold": 1}, {"length_prior": -1}, {"exclusive": True}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        SymNeuralConfig(**setting)
