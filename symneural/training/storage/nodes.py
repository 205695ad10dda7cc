"""Find out which machines of a run share a disk."""

from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from accelerate.utils import gather_object

from ..arguments import TreeTrainingArguments
from ..notices import say


def choose_saving_nodes(args: TreeTrainingArguments) -> None:
    """Set `save_on_each_node` so that one process saves on each disk. Every process reads its checkpoints from there.

    The first process of each machine leaves a mark beside the output, and saves unless it sees an earlier one's.
    """
    if args.world_size == 1:
        return
    output, leads = Path(str(args.output_dir)).resolve(), args.local_process_index == 0
    folder = next(path for path in (output, *output.parents) if path.is_dir())
    with TemporaryDirectory(prefix=".symneural-node-", dir=folder) if leads else nullcontext("") as mark:
        earlier = gather_object([Path(mark).name])[: args.process_index]
        saves = gather_object([leads and not any((folder / name).exists() for name in earlier if name)])
    args.save_on_each_node = sum(saves) > 1 and saves[args.process_index]
    if sum(saves) > 1:
        say(args, f"The machines do not share {args.output_dir}, so {sum(saves)} of them save the run.")
