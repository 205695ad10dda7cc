"""A new model reads text as people write it, with each kind of tokenizer and after it was saved."""

import json
import re
import string
from functools import cache

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny import assert_results_close, make_tokenizer
from tokenizers import processors
from transformers import (
    AutoModel,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    BertConfig,
    GPT2Config,
    ModernBertConfig,
    PreTrainedTokenizerFast,
)

from benchmarks.robustness import measure
from modeling_symneural.backbones.leaf_batch import find_batch
from modeling_symneural.label_trees.explanation import character_span
from modeling_symneural.text.readability import is_readable
from modeling_symneural.text.tokenizing import Item, tokenize
from modeling_symneural.text.words import BREAK_TOKEN, INNER_TOKENS
from symneural.data import InputError
from symneural.inference import load_pipeline
from symneural.training.models.building import build_classifier
from symneural.training.models.emoji_meanings import emoji_words
from symneural.training.models.everyday_tokenizer import LINK_TOKEN
from symneural.training.models.languages import MULTILINGUAL_ENCODER, require_readable
from symneural.training.models.prompts import encoder_prompt

SIZES = {"hidden_size": 12, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 11}
CHINESE = "这个手机的电池很差"


def save_encoder(folder, tokenizer, config_class=BertConfig, **settings):
    torch.manual_seed(0)
    encoder = AutoModel.from_config(config_class(vocab_size=len(tokenizer), **SIZES, **settings))
    encoder.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return encoder.eval()


def build(folder, **overrides):
    model, tokenizer = build_classifier(str(folder), ["a", "b"], multi_label=False, hidden_size=12, **overrides)
    return model.eval(), tokenizer


def copy_of(kind):
    tokenizer = make_tokenizer(kind)
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer.backend_tokenizer, **tokenizer.special_tokens_map)


class Reader:
    """A new model as a user gets it back from its folder."""

    def __init__(self, folder, **overrides):
        self.folder = folder / "saved"
        for part in build(folder, **overrides):
            part.save_pretrained(self.folder)
        self.model = AutoModelForSequenceClassification.from_pretrained(self.folder)
        self.tokenizer = AutoTokenizer.from_pretrained(self.folder)
        self.config = self.model.config.backbone_config
        self.ids = cache(lambda text: self.tokenizer(text).input_ids)

    def batch(self, *texts):
        encoded = self.tokenizer(list(texts), padding=True, return_tensors="np")
        return find_batch(self.config, encoded.input_ids, encoded.attention_mask > 0)

    def words(self, text):
        offsets = self.tokenizer(text, return_offsets_mapping=True).offset_mapping
        return [text[slice(*character_span(text, offsets, *span))] for span in self.batch(text).units.spans.tolist()]

    def features(self, text):
        inputs = self.tokenizer(text, return_tensors="pt")
        return self.model.symneural.encode(inputs.input_ids).tree.features.detach()

    def can_read(self, text):
        encoded, _ = tokenize(self.tokenizer, [Item(text)])
        ids, offsets = encoded["input_ids"][0], encoded["offset_mapping"][0]
        return is_readable(text, ids, offsets, self.config, self.tokenizer.unk_token_id)


@pytest.fixture(scope="module", params=["wordpiece", "byte_level", "sentencepiece"])
def reader(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    save_encoder(folder, make_tokenizer(request.param))
    found = Reader(folder)
    space = " " * (request.param == "byte_level")  # a first word is written as any other
    found.source = lambda text: make_tokenizer(request.param)(space + text.removeprefix(space) if text else text)
    return found


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.text(string.ascii_letters + string.digits + " \t" + re.sub(r"[`<\[]", "", string.punctuation), max_size=40))
def test_a_line_of_ascii_has_the_encoders_own_tokens(reader, text):
    tokens = [INNER_TOKENS.get(token, token) for token in reader.tokenizer.convert_ids_to_tokens(reader.ids(text))]
    assert reader.tokenizer.convert_tokens_to_ids(tokens) == reader.source(text).input_ids


def test_an_emoji_is_a_word_with_or_without_spaces(reader):
    assert reader.words("some jazz😡😡now") == ["some", "jazz", "😡", "😡", "now"]
    assert reader.ids("some jazz😡😡now") == reader.ids("some jazz 😡 😡 now")
    assert reader.ids("jazz 😍") != reader.ids("jazz 😡")


@pytest.mark.parametrize(
    ("written", "read"),
    [("👍🏽", "👍"), ("❤️", "❤"), ("🤦🏿‍♀️", "🤦"), ("👩‍👩‍👧", "👩👩👧"), ("🏳️‍🌈", "🏳🌈"), ("🇫🇷", "🇫🇷"), ("🩷", "🩷")],
    ids=ascii,
)
def test_no_part_of_an_emoji_is_unknown(reader, written, read):
    assert reader.ids(f"jazz{written} now") == reader.ids(f"jazz {read} now")
    assert reader.tokenizer.unk_token_id not in reader.ids(f"jazz{written} now")


def test_a_symbol_that_is_no_emoji_leaves_its_word_known(reader):
    assert reader.ids("some jazz♡")[:-1][: len(reader.ids("some jazz")) - 1] == reader.ids("some jazz")[:-1]


def test_an_emoji_starts_from_the_words_of_its_name(reader):
    table = reader.model.get_input_embeddings().weight
    pieces = reader.source(" pizza").input_ids[1:-1]
    torch.testing.assert_close(table[reader.tokenizer.convert_tokens_to_ids("🍕")], table[pieces].mean(0))
    assert table.isfinite().all()


def test_the_telling_word_of_a_name_weighs_most():
    assert emoji_words()["😢"]["crying"] > emoji_words()["😢"]["face"]
    assert list(emoji_words()["❤"]) == ["love"] and "broken" in emoji_words()["💔"]


@pytest.mark.parametrize("written", ["don’t", "donʼt", "don‘t", "don´t", "don`t", "ｄｏｎ＇ｔ", "𝐝𝐨𝐧't", "do\xadn't"])
@pytest.mark.parametrize("space", [" ", "\xa0", "\u3000", "\u2009"], ids=ascii)
def test_variants_read_as_the_plain_form_and_point_into_the_users_string(reader, written, space):
    text = f"please{space}{written}{space}play"
    assert reader.ids(text) == reader.ids("please don't play")
    first, *middle, last = reader.words(text)
    assert (first, "".join(middle), last) == ("please", written, "play")


@pytest.mark.parametrize(
    "link",
    ["https://a.org/terrible_(news)?u=http://b.c#top", "HTTP://A.ORG", "www.a.de/b", "bit.ly/x", "https://a.jp/東京"],
)
def test_a_link_is_one_word_whatever_it_says(reader, link):
    assert reader.words(f"play ({link}), or {link}. now") == ["play", "(", link, ")", ",", "or", link, ".", "now"]
    assert reader.ids(f"play {link}") == [*reader.ids("play")[:-1], *reader.ids(LINK_TOKEN)[1:]]


@pytest.mark.parametrize("text", ["awww.so cute", "node.js/react", "and/or", "me@www.a.org", "http:// is a scheme"])
def test_what_only_resembles_a_link_is_read_as_before(reader, text):
    tokens = [INNER_TOKENS.get(token, token) for token in reader.tokenizer.convert_ids_to_tokens(reader.ids(text))]
    assert reader.tokenizer.convert_tokens_to_ids(tokens) == reader.source(text).input_ids


@pytest.mark.parametrize(
    ("text", "after"),
    [
        ("no\n\njazz", ["jazz"]),
        ("no \r\n \t\r\n\r\n  jazz\u2029now", ["jazz", "now"]),
        ("no\n- jazz\n  * rain\r\n• now", ["-", "*", "•"]),
        ("no\na) jazz", ["a"]),
        ("no\njazz\r\nnow\n-a", []),
        ("\n\nno jazz\n\n", []),
    ],
)
def test_an_empty_line_and_a_list_item_are_breaks_and_a_wrapped_line_is_none(reader, text, after):
    words = np.array(reader.words(text))
    assert words[reader.batch(text).units.after_break].tolist() == after
    assert not after or "".join(words) == "".join(text.split())


def test_a_numbered_item_is_a_break_in_its_own_row_only(reader):
    units = reader.batch("no\n1. jazz", "no jazz").units
    assert np.flatnonzero(units.after_break).tolist() == [1]


def test_the_encoder_does_not_read_the_break(reader):
    before = reader.features("no\n\njazz")
    reader.model.get_input_embeddings().weight.data[reader.tokenizer.convert_tokens_to_ids(BREAK_TOKEN)] += (
        torch.arange(12)
    )
    assert torch.equal(reader.features("no\n\njazz"), before)


def test_the_model_the_pipeline_and_the_export_agree(reader, cli, tmp_path):
    texts = ["ｊａｚｚ😡 don’t", "no\n\nplay 👍🏽 https://a.org/b", "🤦🏿‍♀️"]
    expected = reader.model(**reader.tokenizer(texts, padding=True, return_tensors="pt")).logits.tolist()
    cli("export", reader.folder, tmp_path / "export")
    checkpoint, export = (load_pipeline(str(folder)) for folder in (reader.folder, tmp_path / "export"))
    for explain in (checkpoint, export):
        assert_results_close([list(row.values()) for row in explain.logits(texts)], expected)
    tree = checkpoint(texts[1], return_tree=True)["tree"]
    assert {"👍🏽", "https://a.org/b"} <= {texts[1][node["start"] : node["end"]] for node in tree}


def test_a_text_is_unreadable_if_the_vocabulary_lacks_its_letters(reader):
    assert not reader.can_read(CHINESE) and not reader.can_read(f"jazz {CHINESE} 😡")
    assert all(map(reader.can_read, ["play some jazz", "", "😡", "…♡", "play some music for 李", "ｊａｚｚ"]))


def test_training_on_unlanguages_names_an_encoder_that_reads_them(reader):
    require_readable(reader.config, reader.tokenizer, ["play jazz", "now", CHINESE])
    with pytest.raises(InputError, match=f"cannot read 67% .*{MULTILINGUAL_ENCODER}"):
        require_readable(reader.config, reader.tokenizer, ["play jazz", CHINESE, CHINESE])


def test_a_run_of_spaces_is_no_word_even_as_an_added_token(tmp_path):
    tokenizer = copy_of("byte_level")
    tokenizer.add_tokens(["  ", "   "])
    save_encoder(tmp_path, tokenizer)
    assert Reader(tmp_path).words("play  some   jazz") == ["play", "some", "jazz"]


def test_layers_of_very_different_sizes_are_scaled_and_fit_the_cache(tmp_path):
    tokens = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id", "sep_token_id"], 0)
    encoder = save_encoder(tmp_path, make_tokenizer("byte_level"), ModernBertConfig, **tokens)
    encoder.embeddings.norm.weight.data *= 1e5
    encoder.save_pretrained(tmp_path)
    reader = Reader(tmp_path, objective="grouped")
    leaves = reader.model.symneural.backbone.leaves
    leaves.requires_grad_(False)
    with leaves.caching():
        sizes = reader.features("a").view(3, 12).square().mean(1)
    torch.testing.assert_close(sizes, torch.ones(3), atol=0.01, rtol=0)
    assert not build(tmp_path, objective="grouped", normalize_taps=False)[0].config.backbone_config.normalize_taps


def test_layers_of_one_size_stay_as_they_are(reader):
    assert not build(reader.folder.parent, objective="grouped")[0].config.backbone_config.normalize_taps


def test_a_decoder_reads_a_token_before_the_first_word_of_each_phrase(tmp_path):
    tokenizer = copy_of("byte_level")
    tokenizer.backend_tokenizer.post_processor = processors.ByteLevel()
    torch.manual_seed(0)
    config = GPT2Config(vocab_size=len(tokenizer), n_embd=12, n_layer=3, n_head=2, bos_token_id=2, eos_token_id=3)
    AutoModel.from_config(config).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    reader = Reader(tmp_path)
    assert reader.ids("play jazz") == [tokenizer.bos_token_id, *tokenizer(" play jazz").input_ids]
    assert reader.words("play jazz") == ["play", "jazz"]
    torch.testing.assert_close(reader.features("play jazz!\n\na")[-1:], reader.features("a"))


def test_a_declared_prompt_is_read_by_the_encoder_and_is_no_word(tmp_path, tokenizer):
    encoder = save_encoder(tmp_path, tokenizer)
    (tmp_path / "config_sentence_transformers.json").write_text(json.dumps({"prompts": {"Classification": "now: "}}))
    reader = Reader(tmp_path)
    assert reader.words("now: play") == ["now", ":", "play"]
    states = encoder(**tokenizer("now: jazz", return_tensors="pt")).last_hidden_state[0]
    torch.testing.assert_close(reader.features("play\n\njazz")[1], states[3] / states.mean(0).norm())
    assert reader.tokenizer("play", "jazz").input_ids == reader.ids("play") + reader.ids("jazz")[1:]


@pytest.mark.parametrize(
    ("name", "declared", "expected"),
    [
        ("e5-small-v2", None, "query: "),
        ("multilingual-e5-large-instruct", None, ""),
        ("encoder", None, ""),
        ("encoder", {"prompts": {"query": "q: ", "document": "d: "}}, "q: "),
        ("encoder", {"prompts": {"query": "search for: ", "document": ""}, "default_prompt_name": None}, ""),
        ("encoder", {"prompts": {"topic": "t: "}, "default_prompt_name": "topic"}, "t: "),
    ],
)
def test_which_prompt_an_encoder_asks_for(tmp_path, name, declared, expected):
    (tmp_path / name).mkdir()
    if declared:
        (tmp_path / name / "config_sentence_transformers.json").write_text(json.dumps(declared))
    assert encoder_prompt(str(tmp_path / name)) == expected


def test_the_benchmark_finds_no_label_changed_by_spelling(reader):
    found = measure(reader.folder, ["I`m playing jazz", "don't play", "some music!"])
    del found["share_changed"]["link_at_the_end"]
    assert set(found["share_changed"].values()) == {0} and "Monday again 😡" in found["labels"]
