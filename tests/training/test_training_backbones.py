"""Every backbone under every head, and pairs of texts, through the commands."""

import json

import pytest
import torch
from tiny import WORDS, request_rows, write_jsonl
from transformers import AutoModel, AutoTokenizer

from modeling_symneural.text.given_trees import write_brackets
from symneural.data import ReadOptions, read_corpus
from symneural.evaluation.trees import spans_of_order
from symneural.training import load_preset, preset_names

PRESETS = [name for name in preset_names() if load_preset(name).backbone_config.model_type == "latent_tree"]
SIZES = "hidden_size=16,tracker_size=16,pair_hidden_size=32,hidden_dropout_prob=0"


def brackets(text):
    """Right-branching, but for the first two words."""
    words = text.split()
    return write_brackets(words, spans_of_order([0, *range(len(words) - 2, 0, -1)][: len(words) - 1]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backbones")
    vectors = torch.randn(len(WORDS), 12, generator=torch.Generator().manual_seed(0)).tolist()
    lines = [" ".join([word, *map(str, vector)]) for word, vector in zip(WORDS, vectors, strict=True)]
    (folder / "glove.txt").write_text("\n".join([*lines, ". . . " + "0 " * 12]), encoding="utf-8")
    rows = [row for row in request_rows(120) if len(row["labels"]) == 1]
    write_jsonl(
        folder / "one.jsonl", ({"text": r["text"], "label": r["labels"], "tree": brackets(r["text"])} for r in rows)
    )
    pairs = [
        {
            "gold_label": "-" if index % 20 == 3 else "same" if one["labels"] == two["labels"] else "other",
            **{
                f"sentence{n}": row["text"].replace("now", "NOWW" if index == 0 else "now")
                for n, row in ((1, one), (2, two))
            },
            **{f"sentence{n}_binary_parse": brackets(row["text"]) for n, row in ((1, one), (2, two))},
            "pairID": index,
        }
        for index, (one, two) in enumerate(zip(rows * 2, rows[1:] + rows[7:], strict=False))
    ]
    pairs[0]["sentence1"] += " colour"
    write_jsonl(folder / "snli.jsonl", pairs[:80])
    return folder


@pytest.fixture
def flags(folder, tmp_path):
    def flags(preset, data, steps):
        model = ["--model_name_or_path", preset, "--word_vectors", folder / "glove.txt", "--config_overrides", SIZES]
        recipe = [
            "--max_steps",
            steps,
            "--learning_rate",
            2e-2,
            "--parser_learning_rate",
            2e-2,
            "--save_strategy",
            "no",
        ]
        return [
            "train",
            "--train_file",
            folder / data,
            "--output_dir",
            tmp_path,
            *model,
            *recipe,
            "--disable_tqdm",
            "true",
        ]

    return flags


@pytest.mark.parametrize("head", ["yield", "root", "mil", "mimll"])
@pytest.mark.parametrize("preset", PRESETS)
def test_every_backbone_learns_under_every_head(cli, flags, folder, tmp_path, preset, head):
    cli(
        *flags(preset, "one.jsonl", 60 if preset == "st-gumbel" else 25),
        "--head",
        head,
        "--leaf_gru",
        head in ("yield", "mil"),
    )
    assert json.loads(cli("evaluate", tmp_path, "--data", folder / "one.jsonl", "--json"))["accuracy"] > 0.8
    result = json.loads(cli("explain", tmp_path, "--input", folder / "one.jsonl", "--format", "jsonl").splitlines()[0])
    assert {span["label"] for span in result["spans"]} == {result["labels"][0]["label"]}


def test_spinn_learns_the_given_trees_and_then_needs_none(cli, flags, folder, tmp_path):
    bare = write_jsonl(folder / "bare.jsonl", [{"text": "now play jazz", "label": "music"}])
    cli(*flags("spinn", "one.jsonl", 60), "--validation_file", bare)
    rows = [json.loads(line) for line in (folder / "one.jsonl").read_text().splitlines()]
    found = cli("parse", tmp_path, "--input", folder / "one.jsonl").splitlines()
    assert sum(tree == row["tree"] for tree, row in zip(found, rows, strict=True)) > 0.9 * len(rows)


@pytest.mark.parametrize("preset", ["spinn", "spinn-pi-nt", "rl-spinn", "st-gumbel", "encoder"])
def test_snli_is_read_as_published(cli, cli_error, capsys, flags, folder, tmp_path, tiny_flags, preset):
    data = folder / "snli.jsonl"
    argv = ["train", "--train_file", data, "--output_dir", tmp_path, *tiny_flags, "--max_steps", 60]
    cli(
        *argv + ["--learning_rate", 1e-2] if preset == "encoder" else flags(preset, "snli.jsonl", 60),
        "--test_file",
        data,
    )
    scores = json.loads(cli("evaluate", tmp_path, "--data", data, "--json"))
    assert scores["rows"] == 76 and scores["accuracy"] > 0.85 and set(scores["per_label"]) == {"same", "other"}
    results = [json.loads(line) for line in cli("explain", tmp_path, "--input", data, "--format", "jsonl").splitlines()]
    assert len(results) == 80 and results[0]["text"].endswith("colour") == (preset != "spinn-pi-nt")
    assert "labels no phrases" in cli_error("mine", tmp_path, "--input", data)
    if preset != "spinn-pi-nt":
        assert cli("explain", tmp_path, "play jazz", "some music").startswith("play jazz\nsome music\n")
        assert "two by two" in cli_error("explain", tmp_path, "play jazz")
        assert len(cli("parse", tmp_path, "--input", data).splitlines()) == 160


def test_what_was_skipped_or_respelled_is_counted(folder):
    corpus = read_corpus(folder / "snli.jsonl", ReadOptions(tree_column_name="auto"))
    assert corpus.pairs and corpus.notes[0].startswith("4 row(s) with the label '-'") and "spelled" in corpus.notes[1]
    joined = read_corpus(folder / "snli.jsonl", ReadOptions(sentence_pairs=False)).examples[1]
    assert joined.text == f"{corpus.examples[1].text}\n\n{corpus.examples[1].text_pair}" and joined.text_pair is None


def test_word_vectors_stay_as_they_are_in_the_file(cli, flags, folder, tmp_path):
    cli(*flags("st-gumbel", "one.jsonl", 3), "--max_word_vectors", 5)
    table, tokenizer = (
        AutoModel.from_pretrained(tmp_path).get_input_embeddings(),
        AutoTokenizer.from_pretrained(tmp_path),
    )
    word, *values = (folder / "glove.txt").read_text().splitlines()[2].split()
    _, known, unknown, _ = tokenizer(f"{word.upper()} {WORDS[5]}").input_ids
    torch.testing.assert_close(table.weight[known], torch.tensor(list(map(float, values))))
    assert unknown == tokenizer.unk_token_id and table.num_embeddings == 9


def test_a_hub_encoder_supplies_word_vectors_and_a_checkpoint_takes_another_head(
    cli, flags, folder, tmp_path, encoder_folder
):
    cli(*flags("rl-spinn", "one.jsonl", 3), "--word_vectors", encoder_folder)
    again = [
        "--model_name_or_path",
        tmp_path,
        "--output_dir",
        tmp_path / "again",
        "--max_steps",
        1,
        "--learning_rate",
        0,
    ]
    cli("train", "--train_file", folder / "one.jsonl", "--head", "mil", *again)
    old, new = (AutoModel.from_pretrained(path).backbone for path in (tmp_path, tmp_path / "again"))
    assert new.config.word_vector_size == 24 and torch.equal(old.composer.gates.weight, new.composer.gates.weight)


@pytest.mark.parametrize(
    ("preset", "data", "more", "message"),
    [
        ("spinn", "plain.jsonl", [], "each text needs a bracketed tree"),
        ("spinn-pi-nt", "plain.jsonl", [], "--tree_column_name"),
        ("st-gumbel", "plain.jsonl", ["--head", "mil"], "use 'mimll'"),
        ("st-gumbel", "plain.jsonl", ["--sentence_pairs", "true"], "two columns"),
        ("st-gumbel", "snli.jsonl", ["--head", "yield"], "--sentence_pairs false"),
        ("st-gumbel", "one.jsonl", ["--self_supervised_weight", 1], "Only Fast-R2D2"),
        ("st-gumbel", "one.jsonl", ["--word_vectors", "missing.txt"], "no such file"),
        ("st-gumbel", "one.jsonl", ["--word_vectors", __file__], "line 1: expected a word"),
        ("small", "one.jsonl", ["--config_overrides", ""], "--word_vectors does not apply"),
    ],
)
def test_mistakes_are_named(cli_error, flags, folder, preset, data, more, message):
    write_jsonl(folder / "plain.jsonl", request_rows(20))
    assert message in cli_error(*flags(preset, data, 1), *more)
