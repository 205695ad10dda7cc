"""What an encoder expects to read before a text."""

import json
import re
from pathlib import Path

from transformers.utils import cached_file

# These ask for the prompt in their model cards only. Their "instruct" kin want a description of the task instead.
_E5 = re.compile(r"\be5-(small|base|large)(?!.*instruct)", re.IGNORECASE)


def encoder_prompt(name: str) -> str:
    """The prompt for classifying with the encoder `name`, as its Sentence Transformers config declares it, or "".

    The prompt for queries counts only where documents have one too. Otherwise it is meant for searching alone.
    """
    try:
        path = cached_file(name, "config_sentence_transformers.json")
    except OSError:  # most encoders have no such file
        path = None
    declared = json.loads(Path(path).read_bytes()) if path else {}
    prompts = {task.lower(): prompt for task, prompt in (declared.get("prompts") or {}).items()}
    tasks = ["classification", (declared.get("default_prompt_name") or "").lower()]
    if prompts.get("document") or prompts.get("passage"):
        tasks.append("query")
    undeclared = "query: " if _E5.search(Path(name).name) else ""
    return next((prompts[task] for task in tasks if prompts.get(task)), undeclared)
