"""How requests share the model. The pipeline and the time that it takes are made up."""

import http.client
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from types import SimpleNamespace

import pytest
from loopback import JSON, MadeUp, request, serving, wait_for_queue

from symneural.serving import Limits
from symneural.serving.batcher import TURN_SECONDS

LONG = [letter * 4000 for letter in "abcdef"]


@pytest.fixture
def clock(monkeypatch):
    """The batcher's, which moves only when a pipeline says that it took time."""
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr("symneural.serving.batcher.time", SimpleNamespace(perf_counter=lambda: clock.now))
    return clock


class Paced(MadeUp):
    """It takes `seconds` for 4,000 characters, and runs nothing until `go` is set."""

    def __init__(self, clock, seconds=0.75 * TURN_SECONDS):
        super().__init__(self._take_time)
        self.clock, self.seconds, self.go = clock, seconds, threading.Event()

    def _take_time(self, item):
        assert self.go.wait(30)
        if item["text"].startswith("!"):
            raise ValueError("No such text.")
        self.clock.now += self.seconds * len(item["text"]) / 4000
        return {}

    def turns(self):
        """Each call, as the first letters of its texts."""
        return ["".join(sorted(text[0] for text in call)) for call in self.calls]


def answers(pipeline, *bodies):
    """To requests that come one by one, during the first one's first turn."""
    with serving(pipeline, Limits()) as port, ThreadPoolExecutor(len(bodies)) as pool:
        futures, count = [], 0
        for body in bodies:
            futures.append(pool.submit(request, port, body))
            count += len(body["inputs"])
            wait_for_queue(port, count)
        pipeline.go.set()
        return [future.result() for future in futures]


def test_small_requests_wait_for_one_slice_and_large_ones_take_turns(clock):
    pipeline = Paced(clock)
    small = [{"inputs": ["x"]}, {"inputs": ["y"], "parameters": {"top_k": 1}}]
    answers(pipeline, {"inputs": LONG[:3]}, {"inputs": LONG[3:]}, *small)
    assert pipeline.turns() == ["a", "x", "y", "d", "b", "e", "c", "f"]


def test_small_requests_do_not_starve_a_large_one(clock):
    pipeline = Paced(clock)
    answers(pipeline, {"inputs": LONG[:2]}, *({"inputs": [text]} for text in LONG[2:]))
    assert pipeline.turns() == ["a", "c", "d", "b", "e", "f"]


def test_a_sliced_request_keeps_its_order(clock):
    pipeline, texts = Paced(clock), [f"{row} " * (row * 7 % 100) for row in range(100)]
    [(status, results)] = answers(pipeline, {"inputs": texts})
    assert status == 200 and [result["text"] for result in results] == texts and len(pipeline.calls) > 1


def test_slices_grow_to_full_batches_for_a_fast_model(clock):
    pipeline = Paced(clock, seconds=0.001)
    answers(pipeline, {"inputs": LONG[:1] * 127})
    assert [len(call) for call in pipeline.calls] == [1, 2, 4, 8, 16, 32, 32, 32]


def test_a_slice_that_fails_ends_its_request(clock):
    pipeline = Paced(clock)
    assert answers(pipeline, {"inputs": [*LONG, "!" * 4001]}) == [(422, {"error": "No such text."})]
    assert pipeline.turns() == ["!"]


def test_the_work_of_a_client_that_has_gone_is_dropped(clock, caplog):
    pipeline = Paced(clock)
    with serving(pipeline, Limits()) as port:
        connections = [http.client.HTTPConnection("127.0.0.1", port) for _ in range(2)]
        with closing(connections[0]) as running, closing(connections[1]) as waiting:
            running.request("POST", "/", json.dumps({"inputs": LONG}), JSON)
            while not pipeline.calls:
                time.sleep(0.005)
            waiting.request("POST", "/", json.dumps({"inputs": "x"}), JSON)
            wait_for_queue(port, len(LONG) + 1)
        wait_for_queue(port, 0)
        pipeline.go.set()
        assert request(port, {"inputs": ["y" * 4000, "z" * 4000]})[0] == 200
    assert pipeline.turns() == ["a", "y", "z"] and not caplog.records
