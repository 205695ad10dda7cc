"""The server, on loopback."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from huggingface_hub import InferenceClient
from huggingface_hub.errors import HfHubHTTPError
from loopback import JSON, LIMITS, MadeUp, request, serving, wait_for_queue
from pydantic import ValidationError
from tiny import ODD_TEXTS, TEXTS, classifier, everyday

from modeling_symneural import SpanExplanationPipeline
from symneural.serving import Limits
from symneural.serving.schema import Explanation, Query


@pytest.fixture(scope="module")
def explain(tokenizer):
    return SpanExplanationPipeline(model=classifier(tokenizer), tokenizer=tokenizer)


@pytest.fixture(scope="module")
def port(explain):
    with serving(explain) as port:
        yield port


class Held:
    """A pipeline that notes its calls, and waits for a sign before it runs them."""

    def __init__(self, pipeline):
        self.pipeline, self.model, self.calls, self.go = pipeline, pipeline.model, [], threading.Event()

    def __call__(self, inputs, **options):
        self.calls.append([item["text"] for item in inputs])
        assert self.go.wait(30)
        if "secret" in self.calls[-1]:
            raise RuntimeError(f"It broke on {inputs}")
        return self.pipeline(inputs, **options)


def answers_to_waiting(explain, bodies, **options):
    """The answers to requests that all came while the model was busy, and the pipeline's calls."""
    held = Held(explain)
    with serving(held, **options) as port, ThreadPoolExecutor(len(bodies) + 1) as pool:
        answers = []
        for count, body in enumerate([{"inputs": "first"}, *bodies], 1):
            answers.append(pool.submit(request, port, body))
            wait_for_queue(port, count)
        held.go.set()
        return [answer.result() for answer in answers[1:]], held.calls[1:]


@pytest.mark.parametrize("inputs", [TEXTS[0], TEXTS + ODD_TEXTS, [], {"text": "play jazz", "tree": "(play jazz)"}])
@pytest.mark.parametrize(
    "parameters",
    [{}, {"return_tree": True, "return_details": True, "max_length": 6}, {"top_k": None, "threshold": {"rain": 0.01}}],
)
def test_an_answer_is_the_pipelines_result(port, explain, inputs, parameters):
    expected = explain(inputs, batch_size=32, **parameters)
    assert request(port, {"inputs": inputs, "parameters": parameters}) == (200, expected)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"inputs": "a', 422, "not valid JSON"),
        (b'{"inputs": "\xff"}', 400, "parsing the body"),
        ('["a"]', 422, "body: "),
        ({"text": "a"}, 422, "inputs: Field required"),
        ({"inputs": 3}, 422, "inputs: Input should be a valid string"),
        ({"inputs": ["a", ["b"]]}, 422, "inputs.1: Input should be a string or an object"),
        ({"inputs": [{"txt": "a"}]}, 422, "inputs.0.text: Field required"),
        ({"inputs": "a", "parameters": {"batch_size": 9}}, 422, "parameters.batch_size: Extra"),
        ({"inputs": "a", "parameters": {"return_tree": "no"}}, 422, "parameters.return_tree: "),
        ({"inputs": "a", "parameters": {"threshold": 2}}, 422, "parameters.threshold: "),
        ({"inputs": "a", "parameters": {"threshold": {"snow": 0.5}}}, 422, "the labels are: book"),
        ({"inputs": "a", "parameters": {"max_length": 10**9}}, 422, "parameters.max_length: "),
        ({"inputs": "a b c", "parameters": {"max_length": 4, "truncation": False}}, 422, "more than 4 tokens"),
        ({"inputs": {"text": "a", "text_pair": "b"}}, 422, "classifies single texts"),
        ({"inputs": ["a"] * 21}, 413, "may have 20 texts"),
        ({"inputs": [3] * 21}, 413, "may have 20 texts"),  # counted before any item is read
        ({"inputs": {"text": "a", "id": 1.5}}, 422, "inputs.id: Input should be a string or a whole number"),
        ({"inputs": dict.fromkeys(range(40), 0)}, 422, "inputs: Input should have only the keys text, "),
        ({"inputs": "a" * 2000}, 413, "larger than 2000 bytes"),
    ],
)
def test_a_bad_request_is_told_its_cause(port, body, status, cause):
    answer = request(port, body)
    assert answer[0] == status and cause in answer[1]["error"]


@pytest.mark.parametrize(
    "body",
    [
        {"inputs": [3] * 5000},
        {"inputs": [dict.fromkeys(map(str, range(5000)))] * 2},
        {"inputs": "a", "parameters": dict.fromkeys(map(str, range(5000)))},
        {"inputs": "a", "parameters": {"threshold": dict.fromkeys(map(str, range(5000)))}},
        dict.fromkeys(map(str, range(5000))),
    ],
)
def test_checking_stops_at_the_first_of_thousands_of_faults(body):
    with pytest.raises(ValidationError) as refusal:
        Query.model_validate(body)
    assert refusal.value.error_count() == 1


def test_every_other_refusal_is_json_too(port):
    assert "no route POST /predict" in request(port, {"inputs": "a"}, path="/predict")[1]["error"]
    assert "no route GET /report" in request(port, path="/report")[1]["error"]
    with serving(MadeUp(lambda _: {"labels": object()})) as other:
        assert request(other, {"inputs": "a"}) == (500, {"error": "The server failed with TypeError."})


def test_an_id_comes_back(port, explain):
    inputs = [{"text": "play jazz", "id": "T-1"}, "now", {"text": "will it rain?", "id": 0}]
    first, second, third = explain(["play jazz", "now", "will it rain?"], batch_size=32)
    assert request(port, {"inputs": inputs}) == (200, [{"id": "T-1"} | first, second, {"id": 0} | third])
    ranked = request(port, {"inputs": inputs}, path="/text-classification")[1]
    assert [{label.get("id") for label in labels} for labels in ranked] == [{"T-1"}, {None}, {0}]


def test_an_empty_text_is_classified_as_nothing(port):
    status, ranked = request(port, {"inputs": ["", "play jazz", " \u200b\n"]}, path="/text-classification")
    assert status == 200 and list(map(bool, ranked)) == [False, True, False]


def test_the_report_has_the_texts_and_their_ids(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("POST", "/report", json.dumps({"inputs": {"text": "play jazz", "id": "ticket-7"}}), JSON)
    with connection.getresponse() as response:
        page = response.read().decode()
    assert response.status == 200 and "play jazz" in page and "ticket-7" in page


def test_the_inference_client_of_hugging_face_can_classify(explain, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    logits = explain.logits("play jazz")
    expected = {None: explain.probabilities("play jazz"), "none": logits}
    values = torch.tensor(list(logits.values()))
    for function, scores in {"sigmoid": values.sigmoid(), "softmax": values.softmax(0)}.items():
        expected[function] = dict(zip(logits, scores.tolist(), strict=True))
    order = sorted(logits, key=logits.get, reverse=True)
    with serving(explain, token="open-up") as port:
        url = f"http://127.0.0.1:{port}/text-classification"
        classify = InferenceClient(url, token="open-up").text_classification
        for function, scores in expected.items():
            found = {item.label: item.score for item in classify("play jazz", function_to_apply=function)}
            assert found == pytest.approx(scores, abs=1e-6) and list(found) == order
        assert [item.label for item in classify("play jazz", top_k=2)] == order[:2]
        with pytest.raises(HfHubHTTPError, match="Send the server's token"):
            InferenceClient(url, token="wrong").text_classification("play jazz")


def test_a_form_is_refused(port):
    status, answer = request(port, {"inputs": "a"}, {"Content-Type": "application/x-www-form-urlencoded"})
    assert status == 415 and "Content-Type" in answer["error"]


@pytest.mark.parametrize(
    ("header", "start"),
    [({"Content-Length": "2001"}, b"{"), ({"Transfer-Encoding": "chunked"}, b"FFF\r\n" + b" " * 2001)],
)
def test_a_large_body_is_refused_before_it_has_all_come(port, header, start):
    assert request(port, start, JSON | header) == (413, {"error": "The body is larger than 2000 bytes."})


def test_waiting_requests_with_the_same_options_share_a_batch(explain):
    tree = {"parameters": {"return_tree": True}}
    bodies = [{"inputs": "a"}, {"inputs": "b", **tree}, {"inputs": "c"}, {"inputs": "d"}, {"inputs": "e"}]
    answers, calls = answers_to_waiting(explain, bodies, batch_size=3)
    assert calls == [["a", "c", "d"], ["b"], ["e"]]
    assert [(answer["text"], "tree" in answer) for _, answer in answers] == [(text, text == "b") for text in "abcde"]


def test_a_request_that_fails_leaves_its_batch_alone_and_is_not_logged(explain, caplog, capfd):
    inputs = ["play jazz", {"text": "a b", "tree": "(a (b"}, "secret", "now"]
    answers, calls = answers_to_waiting(explain, [{"inputs": item} for item in inputs])
    assert len(calls[0]) == 4 and [status for status, _ in answers] == [200, 422, 500, 200]
    assert [answers[0][1], answers[3][1]] == [explain("play jazz"), explain("now")]
    logged = caplog.text + "".join(capfd.readouterr())
    assert "RuntimeError" in logged and "secret" not in logged and "jazz" not in logged


@pytest.mark.parametrize(
    ("limits", "inputs", "count", "cause"),
    [(LIMITS, ["a"] * 10, 2, "20 texts"), (Limits(max_body_bytes=1000), ["a" * 980], 16, "16000 characters")],
)
def test_a_full_queue_refuses_at_once_and_then_recovers(explain, limits, inputs, count, cause):
    held = Held(explain)
    with serving(held, limits) as port, ThreadPoolExecutor(count) as pool:
        taken = [pool.submit(request, port, {"inputs": inputs}) for _ in range(count)]
        wait_for_queue(port, count * len(inputs))
        status, answer = request(port, {"inputs": inputs[0]})
        held.go.set()
        assert status == 429 and cause in answer["error"]
        assert {future.result()[0] for future in taken} == {request(port, {"inputs": inputs})[0]} == {200}


def test_the_token_guards_every_post(explain):
    with serving(explain, token="open-up") as port:
        assert request(port, path="/about")[0] == 401
        for path in ("/", "/report", "/text-classification"):
            for wrong in ({}, {"Authorization": "Bearer open"}, {"Authorization": "open-up"}, {"Authorization": "é"}):
                assert request(port, {"inputs": "a"}, JSON | wrong, path)[0] == 401
        assert request(port, {"inputs": "a"}, JSON | {"Authorization": "Bearer open-up"})[0] == 200
        assert request(port, path="/health") == (200, {"status": "ok", "queued": 0})
        assert request(port, path="/openapi.json")[1]["paths"]["/"]["post"]["security"]


def test_openapi_describes_the_result(port, explain):
    schemas = request(port, path="/openapi.json")[1]["components"]["schemas"]
    result = next(result for result in explain(TEXTS) if result["spans"])
    for name, found in {"Explanation": result, "Span": result["spans"][0]}.items():
        assert set(schemas[name]["required"]) <= found.keys() <= schemas[name]["properties"].keys()


def test_openapi_describes_all_that_a_model_of_phrases_gives(port, tokenizer):
    schemas = request(port, path="/openapi.json")[1]["components"]["schemas"]
    explain = SpanExplanationPipeline(model=everyday(tokenizer, cut_at=","), tokenizer=tokenizer)
    with serving(explain) as other:
        results = request(other, {"inputs": TEXTS, "parameters": {"top_k": None, "return_details": True}})[1]
    others = [other for result in results for other in result["alternatives"]]
    for name, found in {
        "Explanation": results,
        "Alternative": others,
        "Span": [span for holder in results + others for span in holder["spans"]],
        "Objection": [span for holder in results + others for span in holder["against"]],
        "ReadPhrase": [phrase for result in results for phrase in result["phrases"]],
    }.items():
        assert found and all(set(schemas[name]["required"]) <= one.keys() for one in found)
        assert all(one.keys() <= schemas[name]["properties"].keys() for one in found)


def test_shares_cores_empty_spans_and_abstentions_are_passed_on():
    core = {"label": "service", "score": 0.8, "start": 3, "end": 7, "text": "hold"}
    spans = [
        {"label": "service", "score": 0.9, "share": 1.0, "start": 0, "end": 7, "text": "on hold", "cores": [core]},
        {"label": "billing", "score": 0.6, "share": 0, "start": 0, "end": 0, "text": "", "cores": []},
    ]
    fields = {"spans": spans, "novelty": 0.99, "abstain": "unfamiliar"}
    with serving(MadeUp(lambda _: fields)) as port:
        answer = request(port, {"inputs": "on hold"})[1]
    assert answer.items() >= fields.items()
    described = Explanation.model_validate(answer)
    assert described.model_dump(exclude_unset=True) == answer and not described.model_extra


def test_a_request_that_outlasts_the_shutdown_is_told_so_in_json(explain, monkeypatch):
    monkeypatch.setattr("symneural.serving.server._SHUTDOWN_SECONDS", 0.01)
    held = Held(explain)
    with ThreadPoolExecutor(1) as pool:
        with serving(held) as port:
            answer = pool.submit(request, port, {"inputs": "a"})
            wait_for_queue(port, 1)
        held.go.set()
        status, body = answer.result()
    assert status == 503 and "was stopped" in body["error"]


def test_the_command_listens_on_loopback_and_finishes_an_open_request_on_sigterm(explain, tmp_path):
    explain.save_pretrained(tmp_path)
    command = [sys.executable, "-m", "symneural", "serve", tmp_path, "--port", "0", "--example", "play jazz"]
    environment = os.environ | {"SYMNEURAL_TOKEN": "open-up"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=environment) as process:
        try:
            address, _, port = process.stdout.readline().decode().strip().rpartition(":")
            assert address == "Serving on http://127.0.0.1"
            body, connection = b'{"inputs": "play jazz"}', http.client.HTTPConnection("127.0.0.1", int(port))
            headers = JSON | {"Content-Length": str(len(body)), "Authorization": "Bearer open-up"}
            connection.request("POST", "/?note=jazz", body[:5], headers)
            assert request(int(port), {"inputs": "a"})[0] == 401
            about = request(int(port), headers={"Authorization": "Bearer open-up"}, path="/about")[1]
            assert (about["title"], about["examples"]) == (tmp_path.name, ["play jazz"])
            process.send_signal(signal.SIGTERM)
            with pytest.raises(ConnectionError):  # it has stopped listening
                for _ in range(600):
                    request(int(port), path="/health")
                    time.sleep(0.05)
            connection.send(body[5:])
            assert json.load(connection.getresponse()) == explain("play jazz")
            assert process.communicate(timeout=30)[0] == b""
        finally:
            process.kill()


def test_mistakes_in_starting_get_one_message(cli_error, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen on 127.0.0.1" in cli_error("serve", "model", "--port", taken.getsockname()[1])
    assert "no room for one request" in cli_error("serve", "model", "--max_queue", 3)
    monkeypatch.setenv("SYMNEURAL_TOKEN", "")
    assert "SYMNEURAL_TOKEN is empty" in cli_error("serve", "model")
