import json

import pytest
from tiny import ODD_TEXTS, TEXTS, classifier, make_tokenizer
from transformers import pipeline

from modeling_symneural.text.words import find_units, token_kinds

KINDS = ["wordpiece", "byte_level", "sentencepiece"]


def explainer(kind="wordpiece", leaves="bert", **settings):
    tokenizer = make_tokenizer(kind)
    return pipeline("span-explanation", model=classifier(tokenizer, leaves, **settings), tokenizer=tokenizer)


def words_of(result):
    parents = {node["parent"] for node in result["tree"]}
    return [result["text"][n["start"] : n["end"]] for i, n in enumerate(result["tree"]) if i not in parents]


@pytest.mark.parametrize("leaves", ["bert", "tokens"])
@pytest.mark.parametrize("kind", KINDS)
def test_results_are_plain_data_that_point_into_the_text(kind, leaves):
    explain, texts = explainer(kind, leaves, threshold=0.05), TEXTS + ODD_TEXTS
    results = explain(texts, batch_size=5, return_tree=True)
    assert json.loads(json.dumps(results)) == results and any(result["spans"] for result in results)
    for text, result in zip(texts, results, strict=True):
        assert result["text"] == text and result["truncated"] is False
        assert {label["label"] for label in result["labels"]} == {span["label"] for span in result["spans"]}
        assert all(
            text[span["start"] : span["end"]] == span["text"] == span["text"].strip() for span in result["spans"]
        )
        assert [span["text"] for span in explain(text)["spans"]] == [span["text"] for span in result["spans"]]
        tree = result["tree"]
        assert tree[0]["parent"] is None
        assert all(tree[n["parent"]]["start"] <= n["start"] <= n["end"] <= tree[n["parent"]]["end"] for n in tree[1:])


@pytest.mark.parametrize("leaves", ["words", "tokens"])
@pytest.mark.parametrize("kind", KINDS)
def test_the_leaves_are_the_words(kind, leaves):
    explain = explainer(kind, leaves)
    assert words_of(explain("  Unplayable  jazz, (booking)!", return_tree=True)) == [
        "Unplayable",
        "jazz",
        ",",
        "(",
        "booking",
        ")",
        "!",
    ]
    assert words_of(explain("naïve cafe\u0301 😀 play", return_tree=True)) == ["naïve", "cafe\u0301", "😀", "play"]
    assert "".join(words_of(explain("a [SEP] </s>", return_tree=True))) == "a[SEP]</s>"


@pytest.mark.parametrize("kind", KINDS)
def test_contractions_stay_whole(kind):
    words = words_of(explainer(kind)("don't e-mail 'me' now.", return_tree=True))
    assert words == ["don't", "e-mail", "'", "me", "'", "now", "."]


@pytest.mark.parametrize("kind", ["wordpiece", "byte_level"])
def test_each_ideograph_is_a_word(kind):
    assert words_of(explainer(kind)("我想听", return_tree=True)) == ["我", "想", "听"]


def test_an_empty_text_has_no_label_unless_one_is_required():
    assert explainer()("") == {
        "text": "",
        "truncated": False,
        "labels": [],
        "spans": [],
        "abstain": None,
        "novelty": None,
    }
    result = explainer(multi_label=False)(" ")
    assert len(result["labels"]) == 1 and [span["text"] for span in result["spans"]] == [""]


def test_lists_generators_and_dicts():
    explain = explainer()
    assert explain([]) == []
    assert [result["text"] for result in explain((text for text in TEXTS), batch_size=3)] == TEXTS
    assert explain({"text": "play jazz"}) == explain("play jazz")
    for wrong in (None, [3], b"bytes"):
        with pytest.raises(TypeError, match="must be a string"):
            explain(wrong)


def test_long_texts_are_read_up_to_the_limit_and_then_say_so():
    explain = explainer()
    result = explain("play jazz " * 2100, return_tree=True)
    assert not result["truncated"] and len(words_of(result)) == 4200
    assert explain("play jazz now", max_length=4)["truncated"] and not explain("play jazz", max_length=4)["truncated"]
    assert explain("play" + " " * 10**7 + "jazz")["truncated"]


@pytest.mark.parametrize("multi_label", [False, True])
def test_the_stock_pipeline_gives_the_same_scores(tokenizer, multi_label):
    model = classifier(tokenizer, multi_label=multi_label)
    stock = pipeline("text-classification", model=model, tokenizer=tokenizer, top_k=None)(TEXTS, batch_size=3)
    ours = pipeline("span-explanation", model=model, tokenizer=tokenizer)(TEXTS)
    for plain, result in zip(stock, ours, strict=True):
        scores = {label["label"]: label["score"] for label in plain}
        assert all(label["score"] == pytest.approx(scores[label["label"]], abs=1e-5) for label in result["labels"])


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "tree",
    [
        "( ( unplayable jazz ) ( for ( -LRB- ( me -RRB- ) ) ) )",
        "( (S (NP (JJ unplayable) (NN jazz)) (PP (IN for) (X (-LRB- -LRB-) (Y (-NONE- *) (N me) (-RRB- -RRB-))))))",
    ],
)
def test_a_given_tree_replaces_the_parsers(kind, tree):
    text = "Unplayable jazz for (me)"
    nodes = explainer(kind, "tokens")({"text": text, "tree": tree}, return_tree=True)["tree"]
    phrases = [text[node["start"] : node["end"]] for node in nodes]
    assert phrases == [text, "Unplayable jazz", "Unplayable", "jazz", "for (me)", "for", "(me)", "(", "me)", "me", ")"]


@pytest.mark.parametrize(
    ("tree", "message"), [("(play rock)", "not those"), ("((play jazz)", "open"), ("play jazz)", "closes")]
)
def test_a_wrong_tree_is_named(tree, message):
    with pytest.raises(ValueError, match=message):
        explainer()({"text": "play jazz", "tree": tree})


def test_ids_of_another_tokenizer_are_refused(tokenizer):
    ids = tokenizer(["play"], return_tensors="np").input_ids + 1000
    with pytest.raises(ValueError, match="own tokenizer"):
        find_units(ids, ids > 0, token_kinds(tokenizer), whole_words=True)
