"""Inference Endpoints installs a model's requirements.txt over its toolkit, which Transformers 5 breaks."""

from tiny import classifier

from symneural.training.storage.saving import save_model


def test_saving_writes_no_files_for_the_toolkit_and_leaves_a_users_own(tokenizer, tmp_path):
    classifier(tokenizer).save_pretrained(tmp_path)
    assert not {"handler.py", "requirements.txt"} & {path.name for path in tmp_path.iterdir()}
    (tmp_path / "requirements.txt").write_text("mine")
    save_model(classifier(tokenizer), tokenizer, tmp_path)
    assert not (tmp_path / "handler.py").exists() and (tmp_path / "requirements.txt").read_text() == "mine"
