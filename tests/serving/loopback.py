"""A server in a thread, a client for it, and a pipeline whose results are made up."""

import http.client
import json
import threading
import time
from contextlib import contextmanager
from types import SimpleNamespace

from symneural.serving import Limits
from symneural.serving.app import create_app
from symneural.serving.server import create_server, listen

JSON = {"Content-Type": "application/json"}
LIMITS = Limits(max_body_bytes=2000, max_texts=20, max_queue=20)


@contextmanager
def serving(pipeline, limits=LIMITS, **options):
    with listen("127.0.0.1", 0) as listener:
        server = create_server(create_app(pipeline, limits=limits, **options))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


def request(port, body=None, headers=JSON, path="/"):
    """The status and the JSON of the answer. A dict is sent as JSON, and no body is a GET."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("POST" if body else "GET", path, json.dumps(body) if isinstance(body, dict) else body, headers)
    with connection.getresponse() as response:
        return response.status, json.load(response)


def wait_for_queue(port, texts):
    deadline = time.monotonic() + 30
    while request(port, path="/health")[1]["queued"] != texts:
        assert time.monotonic() < deadline
        time.sleep(0.005)


class MadeUp:
    """Stands for a pipeline. `answer` makes a result from an input. `calls` has each call's texts."""

    def __init__(self, answer=lambda item: {}, labels=("billing", "delivery", "service"), **settings):
        defaults = {"multi_label": True, "nothing_label": None, "sentence_pairs": False, "needs_trees": False}
        self.model = SimpleNamespace(config=SimpleNamespace(label_names=list(labels), **defaults | settings))
        self.answer, self.calls = answer, []

    def __call__(self, inputs, **_):
        self.calls.append([item["text"] for item in inputs])
        return [item | {"truncated": False, "labels": [], "spans": []} | self.answer(item) for item in inputs]
