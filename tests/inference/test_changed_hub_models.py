"""Stored answers serve only as long as the model on the Hub stays the same."""

import json
import os
import subprocess
import sys
from pathlib import Path

from tiny import classifier

from symneural.training import save_model

# In a process of its own, since huggingface_hub reads its address when it is imported.
SCRIPT = """
import json, os, sys
from pathlib import Path
from stub_hub import stub_hub

with stub_hub() as hub:
    os.environ["HF_ENDPOINT"] = hub.url
    from huggingface_hub.constants import ENDPOINT
    assert ENDPOINT == hub.url
    from symneural.inference import load_pipeline
    from symneural.inference.resuming import model_identity
    from symneural.training import CLASSIFICATION_ARGUMENTS, parse_arguments
    from symneural.training.runs.planning import resolve_run

    def taught(name):
        run = resolve_run(*parse_arguments(CLASSIFICATION_ARGUMENTS, [*sys.argv[1:], "--teacher", name]))
        return run.corpora["train"].examples[0].probabilities

    found = []
    for folder in ("old", "old", "new"):
        hub.repos["user/model"] = {path.name: path.read_bytes() for path in Path(folder).iterdir()}
        from_the_hub, files = taught("user/model"), len(list(Path("out").glob("teacher-*")))
        load_pipeline("user/model")
        found.append([from_the_hub == taught(folder), files, model_identity("user/model"), from_the_hub])
print(json.dumps(found))
"""


def test_new_weights_under_the_same_name_and_config_are_asked_again(tokenizer, tiny_flags, tmp_path):
    for seed, name in enumerate(("old", "new")):
        save_model(classifier(tokenizer, seed=seed), tokenizer, tmp_path / name)
    (tmp_path / "texts.txt").write_text("play jazz\nwill it rain")
    tests = Path(__file__).parent.parent
    environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    environment |= {"HF_HOME": str(tmp_path / "home"), "HF_HUB_DISABLE_XET": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, [os.getenv("PYTHONPATH"), str(tests), str(tests.parent)]))
    command = [sys.executable, "-c", SCRIPT, *tiny_flags, "--unlabelled_file", "texts.txt", "--output_dir", "out"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-3000:]
    as_its_folder, files, identities, answers = zip(*json.loads(done.stdout.splitlines()[-1]), strict=True)
    assert all(as_its_folder) and answers[0] == answers[1] != answers[2]
    assert files == (1, 2, 3)  # one for the first commit, one for its folder, and one for the second commit
    assert identities[0] == identities[1] != identities[2]
