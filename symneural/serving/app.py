"""The routes."""

import asyncio
import logging
import traceback
from typing import Any

from fastapi import Depends, FastAPI, Request, Security
from fastapi.responses import HTMLResponse, Response
from fastapi.security import HTTPBearer
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from .. import __version__
from ..rendering import render_html
from .batcher import Batcher, Method, QueueFull
from .classification import is_empty, ranked_labels
from .gate import Gate, token_refusal
from .limits import Limits
from .page import Introduction, about, render_page
from .responses import REFUSALS, Refused, answer_errors_in_json, json_list_response, json_response
from .schema import About, ClassificationQuery, Explanation, Inputs, Problem, Query, RankedLabel

_RETRY_SECONDS = "1"

logger = logging.getLogger(__name__)


async def _cancel_when_client_goes(request: Request, work: asyncio.Task[Any]) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    work.cancel()


async def _results(request: Request, batcher: Batcher, method: Method, query: Inputs, **options: Any) -> list[Any]:
    """The method's result for each of the query's inputs."""
    work = asyncio.create_task(batcher.run(method, query.items(), options))
    watch = asyncio.create_task(_cancel_when_client_goes(request, work))
    try:
        return await work
    except asyncio.CancelledError:
        if watch.done():
            raise Refused(499, "The client has gone.") from None
        raise
    except QueueFull as error:
        raise Refused(429, str(error), {"Retry-After": _RETRY_SECONDS}) from None
    except (ValueError, TypeError) as error:  # how the pipeline refuses an input or an option
        raise Refused(422, str(error)) from None
    except Exception as error:
        # Without its message, which may quote a text.
        logger.error("%s in the model:\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
        raise Refused(500, f"The model failed with {type(error).__name__}.") from None
    finally:
        watch.cancel()


def create_app(
    pipeline: Any,
    *,
    batch_size: int = 32,
    limits: Limits | None = None,
    token: str | None = None,
    introduction: Introduction | None = None,
) -> FastAPI:
    """An ASGI application round a pipeline from `symneural.load`. With a `token`, all use of the model must bear it."""
    limits, config = limits or Limits(), pipeline.model.config
    batcher, page, facts = Batcher(batch_size, limits), render_page(), about(config, introduction or Introduction())
    # FastAPI's own pages load scripts from another site, and its telemetry logs would quote the texts.
    app = FastAPI(title="symneural", version=__version__, docs_url=None, redoc_url=None, telemetry={"logs": False})
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=limits.max_body_bytes)  # for a body of unstated length
    app.add_middleware(Gate, token=token, max_body_bytes=limits.max_body_bytes)
    answer_errors_in_json(app, limits.max_body_bytes)

    async def count_texts(request: Request) -> None:
        """FastAPI runs this after it has parsed the body, and before it checks each item."""
        body = await request.body() and await request.json()
        inputs = body.get("inputs") if isinstance(body, dict) else None
        if isinstance(inputs, list) and len(inputs) > limits.max_texts:
            raise Refused(413, f"A request may have {limits.max_texts} texts, and this one has {len(inputs)}.")

    security = [Security(HTTPBearer(auto_error=False))] if token else []
    takes_texts: dict[str, Any] = {
        "responses": {status: {"model": Problem, "description": text} for status, text in REFUSALS.items()},
        "dependencies": [*security, Depends(count_texts)],
    }

    @app.post("/", response_model=Explanation | list[Explanation], **takes_texts)
    async def explain(query: Query, request: Request) -> Response:
        """Each text's labels, and the words that carry them. One text gives one result, and a list gives a list."""
        results = await _results(request, batcher, pipeline, query, **query.pipeline_options())
        results = [named | result for named, result in zip(query.ids(), results, strict=True)]
        return await json_list_response(results) if isinstance(query.inputs, list) else json_response(results[0])

    @app.post("/text-classification", response_model=list[list[RankedLabel]], **takes_texts)
    async def classify(query: ClassificationQuery, request: Request) -> Response:
        """For `huggingface_hub.InferenceClient`: a list for each text, of the labels from the most probable down.

        The list of an empty text is empty.
        """
        function, top_k = query.ranking()
        results = await _results(request, batcher, pipeline.logits if function else pipeline.probabilities, query)
        return json_response(
            [
                [] if is_empty(item) else [named | label for label in ranked_labels(scores, function, top_k)]
                for item, named, scores in zip(query.items(), query.ids(), results, strict=True)
            ]
        )

    @app.post("/report", response_class=HTMLResponse, **takes_texts)
    async def report(query: Query, request: Request) -> Response:
        """The same results as a self-contained page, with label trees."""
        phrases = not config.sentence_pairs
        options = {"return_tree": phrases, "return_details": phrases} | query.pipeline_options()
        results = await _results(request, batcher, pipeline, query, **options)
        rows = [result | {"columns": named} for named, result in zip(query.ids(), results, strict=True)]
        return HTMLResponse(
            await asyncio.to_thread(render_html, rows, labels=config.label_names, nothing_label=config.nothing_label)
        )

    @app.get("/", response_class=HTMLResponse)
    async def try_a_text() -> Response:
        """A page to try a text."""
        return HTMLResponse(page)

    @app.get("/about", response_model=About, dependencies=security)
    async def about_the_model(request: Request) -> Response:
        """What the model is for, its labels, and what an input must hold."""
        return token_refusal(request.headers, token) or json_response(facts.model_dump())

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """It answers while the model is busy. `queued` counts the texts of the requests that wait or run."""
        return {"status": "ok", "queued": batcher.texts}

    return app
