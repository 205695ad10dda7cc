"""Share a pipeline's work among the processes of `accelerate launch`.

The first process reads the input and writes the output. It deals out each call's texts, and the others only answer, so
the machines need no common disk. Texts and results go over gloo, whatever device the models are on.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import Any

from ..data import InputError

# The others wait while the first reads past the finished rows of an interrupted run. One that dies is noticed at once.
_PATIENCE = timedelta(days=1)

_Call = tuple[str, list[Any], dict[str, Any]]  # a method of the pipeline, its inputs and its options


def is_launched() -> bool:
    """Whether this is one of several processes that torchrun started, as `accelerate launch` has it do."""
    return "TORCHELASTIC_RUN_ID" in os.environ and int(os.environ["WORLD_SIZE"]) > 1


def own_device() -> str | None:
    """The device that falls to this process, if it is one of several."""
    if not is_launched():
        return None
    import torch

    from modeling_symneural.pipeline.devices import choose_device

    kind = choose_device().type
    return kind if kind == "cpu" else f"{kind}:{int(os.environ['LOCAL_RANK']) % torch.accelerator.device_count()}"


def _round(pipeline: Any, calls: list[_Call | None] | None) -> list[Any] | None:
    """Each process answers one of the first one's `calls`. The first gets all answers; `None` ends the others."""
    import torch.distributed as group

    mine: list[Any] = [None]
    answers = [None] * len(calls or ())
    try:
        group.scatter_object_list(mine, calls)
        if mine[0] is None:
            return None
        method, inputs, options = mine[0]
        try:
            answer = getattr(pipeline, method)(inputs, **options)
        except Exception as error:  # the first process raises it
            answer = error
        group.gather_object(answer, answers or None)
    except RuntimeError as error:
        raise InputError("Another process of this run has stopped. See its message.") from error
    return answers


class SharedPipeline:
    """Stands for the pipeline in the first process. It takes lists, and gives each process every n-th input."""

    def __init__(self, pipeline: Any, processes: int) -> None:
        self._pipeline, self.model, self.processes = pipeline, pipeline.model, processes

    def __call__(self, inputs: list[Any], **options: Any) -> list[Any]:
        return self._share("__call__", inputs, options)

    def probabilities(self, inputs: list[Any], **options: Any) -> list[Any]:
        return self._share("probabilities", inputs, options)

    def _share(self, method: str, inputs: list[Any], options: dict[str, Any]) -> list[Any]:
        shares = [slice(rank, None, self.processes) for rank in range(self.processes)]
        answers = _round(self._pipeline, [(method, inputs[share], options) for share in shares]) or []
        results: list[Any] = [None] * len(inputs)
        for share, answer in zip(shares, answers, strict=True):
            if isinstance(answer, Exception):
                raise answer
            results[share] = answer
        return results


@contextmanager
def shared(pipeline: Any) -> Iterator[Any]:
    """The pipeline to use, in a lone process or the first. Any other works until that is done, then gets `None`."""
    if not is_launched():
        yield pipeline
        return
    import torch.distributed as group

    group.init_process_group("gloo", timeout=_PATIENCE)
    try:
        if group.get_rank() > 0:
            while _round(pipeline, None) is not None:
                pass
            yield None
            return
        yield SharedPipeline(pipeline, group.get_world_size())
        with suppress(InputError):  # the output is whole, whatever became of the others
            _round(pipeline, [None] * group.get_world_size())
    finally:
        group.destroy_process_group()
