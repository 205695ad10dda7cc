"""One exported graph, as a function of arrays."""

import os
from pathlib import Path

import numpy as np
import onnxruntime

from ..data import InputError
from .folder import PROBE_SIZE

_ERRORS_ONLY = 3  # a level of ONNX Runtime's log
_SLOW_FUSIONS = ["SkipLayerNormFusion"]  # on a CPU its kernel takes twice as long as the two that it replaces


def _session_options(exact_int8: bool) -> onnxruntime.SessionOptions:
    options, threads = onnxruntime.SessionOptions(), os.environ.get("OMP_NUM_THREADS", "")
    options.intra_op_num_threads = int(threads) if threads.isdecimal() else 0  # as torch; 0 is one for each core
    options.log_severity_level = _ERRORS_ONLY
    options.enable_mem_pattern = False  # it plans, and keeps, a layout for each new shape
    # Each graph has its own threads, which must not spin while the next graph runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.add_session_config_entry("session.x64quantprecision", str(int(exact_int8)))
    return options


class Network:
    """Takes the graph's inputs in order, and gives its one output. `exact_int8` takes a kernel that cannot overflow."""

    def __init__(self, graph: Path | bytes, *, exact_int8: bool = False) -> None:
        try:
            self._session = onnxruntime.InferenceSession(
                graph, _session_options(exact_int8), ["CPUExecutionProvider"], disabled_optimizers=_SLOW_FUSIONS
            )
        except Exception as error:  # ONNX Runtime's errors share no other base
            place = f"{graph}: " if isinstance(graph, Path) else ""
            raise InputError(f"{place}ONNX Runtime cannot load the graph. {error}") from error
        self._inputs = [item.name for item in self._session.get_inputs()]
        self._outputs = [self._session.get_outputs()[0].name]

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        return self._session.run(self._outputs, dict(zip(self._inputs, inputs, strict=True)))[0]


def int8_overflows(probe: Path) -> bool:
    """Whether this CPU's quick int8 kernel saturates, as on x86 without VNNI. The exact one is slower.

    Only the weights of exports of version 1 can make it saturate. Their probe multiplies its input by a square
    matrix of the largest weights.
    """
    rows = np.full((PROBE_SIZE, PROBE_SIZE), np.iinfo(np.uint8).max, dtype=np.uint8)
    return bool((Network(probe)(rows) != int(rows[0, 0]) * np.iinfo(np.int8).max * PROBE_SIZE).any())
