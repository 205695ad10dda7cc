"""Training a classifier further: new labels, and what the old ones must not lose in silence."""

import random
import shutil
import warnings
from pathlib import Path

import pytest
from tiny import FILLERS, PHRASES, new_requests, request_rows, write_jsonl

import symneural
from symneural.data import InputError
from symneural.data.weights import weight_of
from symneural.training.arguments import CLASSIFICATION_ARGUMENTS, parse_arguments
from symneural.training.runs.planning import resolve_run

CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"
OLD = dict.fromkeys(PHRASES, 100)


@pytest.fixture
def plan(tmp_path):
    """The run that continues a model on so many rows of each label, and its warnings."""

    def resolve(model, counts, *flags):
        rows = ({"text": f"{label} {n}", "label": label} for label, count in counts.items() for n in range(count))
        data = ["--train_file", write_jsonl(tmp_path / "rows.jsonl", rows), "--output_dir", tmp_path / "out"]
        argv = [str(item) for item in ("--model_name_or_path", model, *data, *flags)]
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            run = resolve_run(*parse_arguments(CLASSIFICATION_ARGUMENTS, argv))
        return run, " ".join(str(warning.message) for warning in caught)

    return resolve


@pytest.mark.parametrize(
    ("counts", "flags", "rehearses", "warning"),
    [
        (OLD, [], False, None),
        (OLD | {"snow": 10}, [], False, None),
        (dict.fromkeys(PHRASES, 3), [], True, None),
        ({"music": 10}, [], True, None),
        ({"music": 10}, ["--rehearse", "false"], False, "may forget book, music, rain"),
        ({"music": 600}, [], True, None),
        ({"music": 300, "book": 300}, [], True, None),
        ({"snow": 10}, [], True, "Without the old rows or --unlabelled_file"),
        ({"snow": 10, "music": 1}, [], True, "Without the old rows or --unlabelled_file"),
        ({"snow": 50, "music": 50}, [], True, "Without the old rows or --unlabelled_file"),
        ({"snow": 50, "music": 50}, ["--keep_labels", "false"], False, None),
        ({"music": 10}, ["--recipe", "values"], False, "learned anew from these rows alone, which have few"),
        (OLD, ["--head", "root"], False, "learned anew"),
    ],
)
def test_a_run_keeps_the_old_labels_or_warns(plan, trained, counts, flags, rehearses, warning):
    run, warned = plan(trained, counts, *flags)
    assert set(OLD) <= set(run.task.labels) or "--keep_labels" in flags
    assert run.rehearse == rehearses and not (rehearses and run.recipe.fits_head)
    assert warning in warned if warning else not warned


@pytest.mark.parametrize(
    ("checkpoint", "warning"),
    [
        ("v1/encoder_leaves", "Without the old rows"),
        ("v1/random_root", "learned anew"),
        ("v2/additive", "Without the old rows"),
        ("v2/nothing_label", "Without the old rows"),
    ],
)
def test_an_old_checkpoint_gets_a_new_label(checkpoint, warning):
    old, rows = symneural.load(CHECKPOINTS / checkpoint), [{"text": "now thanks", "label": "snow"}] * 2
    with pytest.warns(UserWarning) as caught:
        new = symneural.train(rows, model_name_or_path=CHECKPOINTS / checkpoint, max_steps=1, disable_tqdm=True)
    assert any(warning in str(item.message) for item in caught)
    assert new.model.config.label_names == [*old.model.config.label_names, "snow"]


def resolved(model, rows, folder, *flags):
    data = ["--train_file", write_jsonl(folder / "rows.jsonl", rows), "--output_dir", folder / "out"]
    argv = [str(item) for item in ("--model_name_or_path", CHECKPOINTS / model, *data, *flags)]
    return resolve_run(*parse_arguments(CLASSIFICATION_ARGUMENTS, argv))


def test_a_model_of_one_label_stays_so_unless_it_is_asked_to_change(tmp_path):
    one, none, two = ({"text": "now", "labels": labels} for labels in (["music"], [], ["music", "book"]))
    run = resolved("v3/reasons", [one] * 6 + [none] * 3 + [two], tmp_path)
    assert not run.task.multi_label and len(run.corpora["train"].examples) == 6
    assert "leaves out 4 row(s)" in run.corpora["train"].notes[-1]
    with pytest.raises(InputError, match="1 of the 2 rows have several.* --problem_type"):
        resolved("v3/reasons", [one, two], tmp_path)
    several = ["--problem_type", "multi_label_classification"]
    with pytest.warns(UserWarning, match="may forget"):
        assert resolved("v3/reasons", [one, two], tmp_path, *several).task.multi_label
    with pytest.raises(InputError, match="--unlabelled_file needs a model that stays single-label.$"):
        resolved("v3/reasons", [one, two], tmp_path, *several, "--unlabelled_file", "texts.txt")


def test_rows_with_no_label_are_of_the_class_that_means_nothing(tmp_path):
    run = resolved("v2/nothing_label", [{"text": "now", "labels": labels} for labels in (["music"], [])], tmp_path)
    assert [row.labels for row in run.corpora["train"].examples] == [("music",), (run.task.nothing_label,)]
    assert run.rehearse and run.config.at_most_one_label


WRECKING = {"rehearse": False, "max_steps": 15, "learning_rate": 0.2, "disable_tqdm": True}


def test_a_model_that_is_much_worse_on_held_out_rows_replaces_nothing(trained, tmp_path):
    folder = shutil.copytree(trained, tmp_path / "out")
    swapped = dict(zip(PHRASES, [*PHRASES][::-1], strict=True))
    rows = [{"text": row["text"], "labels": [swapped[name] for name in row["labels"]]} for row in request_rows(120)]
    flags = {"model_name_or_path": folder, "output_dir": folder, "overwrite_output_dir": True, **WRECKING}
    with pytest.raises(InputError, match="much worse .* 60 held-out rows of the old classes.* nothing was replaced"):
        symneural.train(rows, list(new_requests(60)), **flags)
    assert all((folder / path.name).read_bytes() == path.read_bytes() for path in trained.iterdir())


def test_forgetting_shows_without_any_old_rows(trained, tmp_path):
    rows = [{"text": f"{first} {second}", "label": "snow"} for first in FILLERS for second in FILLERS]
    with pytest.warns(UserWarning) as caught:
        symneural.train(rows, model_name_or_path=trained, output_dir=tmp_path, **WRECKING)
    assert any("texts that the old model was sure of" in str(item.message) for item in caught)
    assert symneural.load(tmp_path).model.config.label_names == [*OLD, "snow"]  # it took no other model's place


def test_a_new_label_weighs_as_much_as_an_old_one(plan, trained):
    rows = plan(trained, OLD | {"snow": 10}, "--validation_split", 0)[0].corpora["train"].examples
    totals = [sum(weight_of(row) for row in rows if row.labels == (label,)) for label in (*OLD, "snow")]
    assert totals == pytest.approx([len(rows) / 4] * 4)


def test_a_label_is_learned_among_the_old_rows_however_short_the_run(trained):
    snow = [{"text": f"{first} 0 degrees {last}", "labels": ["snow"]} for first in FILLERS for last in FILLERS]
    old = [{"text": row["text"], "labels": row["labels"]} for row in request_rows(160)]
    new = symneural.train(old + snow[::2], model_name_or_path=trained, max_steps=1, disable_tqdm=True)
    assert all([label["label"] for label in found["labels"]] == ["snow"] for found in new([x["text"] for x in snow]))


def test_a_label_is_added_from_texts_that_have_it_too(trained, capsys):
    rng = random.Random(0)
    snow = [{"text": f"{rng.choice(FILLERS)} 0 degrees {rng.choice(FILLERS)}", "labels": ["snow"]} for _ in range(150)]
    others, test = list(request_rows(400, seed=4)), list(new_requests(80, seed=3))
    texts = [row["text"] for row in others + snow[30:]]
    flags = {"max_steps": 40, "learning_rate": 5e-2, "disable_tqdm": True}
    new = symneural.train(snow[:10], model_name_or_path=trained, unlabelled_data=texts, **flags)
    assert "seem to have a new label" in capsys.readouterr().err
    found = symneural.compare(
        trained, new, [{"text": row["text"], "labels": row["labels"]} for row in test + snow[10:30]]
    )
    assert found["labels"]["snow"]["new_recall"] > 0.8
    assert found["scores"]["accuracy_on_shared_labels"]["change"] > -0.05


def test_rows_that_were_rehearsed_do_not_pass_for_the_whole_training_set(plan, trained, tmp_path):
    rows = [{"text": phrases[0], "label": label} for label, phrases in PHRASES.items()]
    symneural.train(rows, model_name_or_path=trained, output_dir=tmp_path / "next", max_steps=1, disable_tqdm=True)
    assert plan(tmp_path / "next", dict.fromkeys(PHRASES, 3))[0].rehearse
