"""Guard an output folder, and find the checkpoint to resume from."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from accelerate.utils import gather_object

from ...data import InputError
from ..arguments import TreeTrainingArguments
from ..notices import say
from .checkpoints import fault_of, list_checkpoints, step_of
from .nodes import choose_saving_nodes
from .own_files import RUN_REPORTS, check_room_for_model, is_our_checkpoint, refuse_to_overwrite, report_files
from .replacing import holding


def holds_model(folder: Path) -> bool:
    return (folder / "config.json").exists() or any(folder.glob("*.safetensors"))


def _on_any_machine(folder: Path) -> list[Path]:
    """The checkpoints, oldest first."""
    names = gather_object([path.name for path in list_checkpoints(folder)])
    return sorted({folder / name for name in names}, key=step_of)


def _fault(checkpoint: Path, args: TreeTrainingArguments) -> str | None:
    """That of any process, since all must resume from one step."""
    faults = gather_object([fault_of(checkpoint, args.process_index)])
    process, fault = next((pair for pair in enumerate(faults) if pair[1]), (0, None))
    return f"{fault} on the disk of process {process}" if process else fault


def _last_whole(candidates: list[Path], args: TreeTrainingArguments) -> Path:
    skipped: list[str] = []
    for path in reversed(candidates):
        if (fault := _fault(path, args)) is None:
            say(args, " ".join([*(f"Skipping {note}" for note in skipped), f"Resuming from {path}."]))
            return path
        skipped.append(f"{path}: {fault}.")
    refusal = f"--resume_from_checkpoint {args.resume_from_checkpoint}: there is no whole checkpoint to resume from."
    raise InputError(" ".join([refusal, *skipped]))


@contextmanager
def holding_output(args: TreeTrainingArguments) -> Iterator[None]:
    """Keep other runs out of the output folder. Of a run's processes, those that save do that."""
    folder = Path(str(args.output_dir))
    if folder.exists() and not folder.is_dir():
        raise InputError(f"--output_dir {folder} is a file.")
    choose_saving_nodes(args)
    if not args.should_save:
        yield
        return
    with holding(folder):
        refuse_to_overwrite(folder, set(RUN_REPORTS) - report_files(folder))
        yield


def prepare_output(args: TreeTrainingArguments) -> str | None:
    """Refuse to overwrite the user's files, or a model unasked, and return the checkpoint to resume from, if any."""
    folder, resume = Path(str(args.output_dir)), args.resume_from_checkpoint
    if args.should_save:
        check_room_for_model(folder)
        # Trainer takes any such folder for an old checkpoint, and removes it.
        numbered = {path for path in folder.glob("checkpoint-[0-9]*") if path.is_dir()}
        ours = set(filter(is_our_checkpoint, list_checkpoints(folder)))
        refuse_to_overwrite(folder, [path.name for path in numbered.union(list_checkpoints(folder)) - ours])
    if resume is None or resume.lower() == "false":
        if (holds_model(folder) or list_checkpoints(folder)) and not args.overwrite_output_dir:
            raise InputError(
                f"{folder} already holds a model. Choose another --output_dir, go on with "
                "--resume_from_checkpoint last, or replace it with --overwrite_output_dir."
            )
        return None
    last = _last_whole(_on_any_machine(folder) if resume.lower() in ("last", "true") else [Path(resume)], args)
    if holds_model(folder) and last.parent.resolve() != folder.resolve() and not args.overwrite_output_dir:
        raise InputError(f"{folder} holds another model than {resume}. Replace it with --overwrite_output_dir.")
    return str(last)


def remove_checkpoints(folder: str) -> None:
    """Remove the checkpoints of a run that is being overwritten, so that no later run resumes from them."""
    for path in list_checkpoints(Path(folder)):
        shutil.rmtree(path)
