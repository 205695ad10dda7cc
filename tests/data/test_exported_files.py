"""Files as survey tools, trackers and forms export them give the same by the command line and from Python."""

import json

import pandas as pd
import pytest
from reading_aids import CASES

import symneural
from symneural.data import InputError, read_data

# Each file's rows, and its labels.
READ = {
    "angle_tags.csv": (7, ["pandas", "python", "sql"]),
    "comma_in_class.csv": (9, ["Garden", "Kitchen", "Kitchen, bath, or laundry"]),
    "csharp_tags.csv": (6, ["c", "c#", "linq", "memory"]),
    "forms_checkboxes.csv": (7, ["Facilities (toilets, lifts, parking)", "Price", "Staff"]),
    "jira_repeated_columns.csv": (4, ["auth", "backend", "frontend"]),
    "label_slots.csv": (5, ["billing", "delivery", "support"]),
    "qualtrics_three_headers.csv": (6, ["music", "weather"]),
    "surveymonkey_checkboxes.csv": (6, ["Parking", "Price", "Staff"]),
    "surveymonkey_two_headers.csv": (6, ["music", "weather"]),
    "title_and_body.csv": (6, ["bug", "feature"]),
    "two_labels.csv": (4, ["neg", "pos"]),
    "two_other_labels.csv": (4, ["ham", "spam"]),
}
REFUSED = {
    "sorted_by_label.csv": "sorted by label",
    "stance_target.csv": "Target and Stance",
    "vote_shares.csv": "holds scores such as 0.83",
}


@pytest.mark.parametrize("name", READ)
def test_a_file_is_read(name, cli, tiny_flags, tmp_path):
    path, (rows, labels) = CASES / name, READ[name]
    cli("train", "--train_file", path, "--output_dir", tmp_path, *tiny_flags, "--max_steps", 1)
    assert list(json.loads((tmp_path / "config.json").read_text())["id2label"].values()) == labels
    texts = [
        json.loads(line)["text"] for line in cli("explain", tmp_path, "--input", path, "--format", "jsonl").splitlines()
    ]
    assert len(texts) == rows
    for corpus in (read_data(path), read_data(pd.read_csv(path))):
        assert list(corpus.label_counts()) == labels and [row.text for row in corpus.examples] == texts


@pytest.mark.parametrize("name", REFUSED)
def test_a_file_is_refused(name, cli_error, tiny_flags, encoder_folder, tmp_path):
    flags = ["--train_file", CASES / name, "--output_dir", tmp_path, "--max_train_samples", 30]
    assert REFUSED[name] in cli_error("train", *flags, *tiny_flags)
    with pytest.raises(InputError, match=REFUSED[name]):
        symneural.train(pd.read_csv(CASES / name), model_name_or_path=str(encoder_folder), max_train_samples=30)
