"""Ask a teacher about each text once. Its answers go to disk batch by batch, so an interruption loses one at most."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from accelerate.utils import gather_object
from tqdm.auto import tqdm

from ...data import Example
from ..arguments import TreeTrainingArguments
from ..notices import say
from ..storage.write_errors import naming_failed_writes
from .asking import load_teacher
from .teacher import Teacher

Answers = dict[str, list[float]]  # by the hash of a text, so that the files hold none


def _key(example: Example) -> str:
    return hashlib.sha256(ascii(tuple(example.item)).encode()).hexdigest()[:32]


def _read(paths: Iterable[Path], num_labels: int) -> Answers:
    answers = {}
    for line in (line for path in paths for line in path.read_bytes().splitlines()):
        try:
            key, probabilities = json.loads(line)
            if len(probabilities) == num_labels and all(0 <= value <= 1 for value in probabilities):
                answers[key] = probabilities
        except (ValueError, TypeError):  # a line that was cut short is asked again
            continue
    return answers


def _ask(teacher: Teacher, texts: dict[str, Example], path: Path, args: TreeTrainingArguments, hide: bool) -> Answers:
    size = args.per_device_eval_batch_size
    answers: Answers = {}
    ask = load_teacher(teacher, args.device, size)
    # Texts of one length need the least padding, and if the memory does not hold the longest that shows at once.
    order = sorted(texts, key=lambda key: -len(texts[key].text + (texts[key].text_pair or "")))
    with tqdm(
        desc="Asking the teacher", total=len(order), unit=" texts", disable=hide or args.process_index > 0
    ) as bar:
        for keys in (order[first : first + size] for first in range(0, len(order), size)):
            found = dict(zip(keys, ask([texts[key] for key in keys]), strict=True))
            with naming_failed_writes(path.parent):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("a", encoding="ascii") as file:  # the line break comes first, to end a cut line
                    file.write("".join("\n" + json.dumps(answer) for answer in found.items()))
            answers |= found
            bar.update(len(keys))
    return answers


def teacher_answers(
    teacher: Teacher, examples: Sequence[Example], folder: Path, args: TreeTrainingArguments, hide_progress: bool
) -> list[list[float]]:
    """Each text's probabilities. Every process asks about a share of the texts, and gets the whole."""
    keys, stem = list(map(_key, examples)), f"teacher-{teacher.fingerprint()}"
    share = dict(list(dict(zip(keys, examples, strict=True)).items())[args.process_index :: args.world_size])
    stored = _read(sorted(folder.glob(f"{stem}-*.jsonl")), len(teacher.labels))
    answers = {key: stored[key] for key in share if key in stored}
    if answers:
        say(args, f"The teacher's answers for {len(stored.keys() & keys)} text(s) are already in {folder}.")
    if missing := {key: example for key, example in share.items() if key not in answers}:
        answers |= _ask(teacher, missing, folder / f"{stem}-{args.process_index}.jsonl", args, hide_progress)
    answers = dict(gather_object(list(answers.items())))
    return [answers[key] for key in keys]
