"""Push a run's model to the Hub: the files that loading and the card need, and nothing else in its folder."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi

from ..arguments import TreeTrainingArguments
from .own_files import ARGUMENTS


class PushError(OSError):
    """The model was saved, and did not reach the Hub."""


def push_command(model: Any, folder: Path, repo: str, revision: str | None) -> str:
    """It uploads the model alone, where `hf upload` would take the checkpoints and the user's own files too."""
    target = repr(repo) + (f", revision={revision!r}" if revision else "")
    loaded = f"m.{type(model).__name__}.from_pretrained({folder.as_posix()!r})"
    return f'python -c "import modeling_symneural as m; {loaded}.push_to_hub({target})"'


@contextmanager
def scratch_folder() -> Iterator[str]:
    """For a run without an output folder. It stays if it has the only copy of a model that was to be pushed."""
    with ExitStack() as cleanup:
        folder = tempfile.mkdtemp(prefix="symneural-")
        cleanup.callback(shutil.rmtree, folder)
        try:
            yield folder
        except PushError:
            cleanup.pop_all()
            raise


class Uploads:
    """One run's pushes, in order. Each works on a copy, as training removes old checkpoints in the meantime."""

    def __init__(self, args: TreeTrainingArguments) -> None:
        self.args, self.api = args, HfApi(token=args.hub_token)
        self.last: Future[Any] | None = None

    def _start(self, folder: Path, names: Sequence[str], **options: Any) -> Future[Any]:
        copy = tempfile.TemporaryDirectory()
        for name in set(names) - {ARGUMENTS}:  # a pickle, with local paths
            (shutil.copytree if (folder / name).is_dir() else shutil.copyfile)(folder / name, Path(copy.name) / name)

        def upload() -> Any:
            with copy:
                options["revision"] = options.get("revision") or self.args.hub_revision
                return self.api.upload_folder(folder_path=copy.name, **options)

        self.last = self.api.run_as_future(upload)
        return self.last

    def push_model(self, repo: str, folder: Path, names: Sequence[str], message: str, **options: Any) -> Future[Any]:
        """`names` are the files that saving the model wrote."""
        return self._start(folder, names, repo_id=repo, commit_message=message, **options)

    def push_checkpoint(self, repo: str, checkpoint: Path, names: Sequence[str]) -> None:
        """Push in the background, as `hub_strategy` says. A push that fails does not end the run."""
        strategy, busy = self.args.hub_strategy, self.last is not None and not self.last.done()
        if strategy == "end" or (busy and not self.args.hub_always_push):
            return
        start = partial(
            self._start, checkpoint, repo_id=repo, commit_message=f"Training in progress, {checkpoint.name}"
        )
        start(names)
        if strategy in ("checkpoint", "all_checkpoints"):
            place = "last-checkpoint" if strategy == "checkpoint" else checkpoint.name
            start([path.name for path in checkpoint.iterdir()], path_in_repo=place)
