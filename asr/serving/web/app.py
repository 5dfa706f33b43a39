"""The routes."""

from collections.abc import Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import BaseRoute, Route, WebSocketRoute
from starlette.types import ASGIApp

from asr.errors import AuricleError
from asr.live import END_SILENCE_S, Stream
from asr.recognizer.options import Options
from asr.recognizer.tokens import Task
from asr.serving.engine import Engine
from asr.serving.limits import RefusedError
from asr.serving.web.errors import error_response
from asr.serving.web.guard import Access, Guard
from asr.serving.web.sockets import ListenerMaker, Sockets, number
from asr.serving.web.transcriptions import Transcriptions

_PAGE = Path(__file__).with_name("page")
# Stated here because some systems' own tables call JavaScript plain text, which browsers refuse to run.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# The names that OpenAI's clients look for.
_USUAL_MODELS = ("gpt-transcribe", "whisper-1")


def build_app(engine: Engine, access: Access, sockets: Sockets, listeners: Mapping[str, ListenerMaker]) -> ASGIApp:
    """`listeners` are further WebSocket routes, by path."""
    models = {
        name: {"id": name, "object": "model", "created": 0, "owned_by": "auricle"}
        for name in (engine.name, *_USUAL_MODELS)
    }
    transcriptions, listeners = Transcriptions(engine), {"/v1/live": partial(_live_stream, engine), **listeners}
    routes: list[BaseRoute] = [
        Route("/v1/audio/transcriptions", transcriptions, methods=["POST"]),
        Route("/v1/audio/translations", transcriptions, methods=["POST"]),
        _fixed("/v1/models", JSONResponse({"object": "list", "data": list(models.values())})),
        *(_fixed(f"/v1/models/{name}", JSONResponse(model)) for name, model in models.items()),
        _fixed("/health", JSONResponse({"status": "ok"})),
        *(WebSocketRoute(path, partial(sockets.serve, make)) for path, make in listeners.items()),
        *(
            _fixed(f"/{file.name.removesuffix('index.html')}", Response(file.read_bytes(), media_type=media_type))
            for suffix, media_type in _MEDIA_TYPES.items()
            for file in _PAGE.glob(f"*{suffix}")
        ),
    ]
    handlers = {AuricleError: _refuse, HTTPException: _refuse, ClientDisconnect: _refuse, Exception: _apologise}
    return Guard(Starlette(routes=routes, exception_handlers=handlers), access)


def _live_stream(engine: Engine, query: Mapping[str, str]) -> Stream:
    options = Options(query.get("language"), query.get("task", Task.TRANSCRIBE), hotwords=query.get("hotwords", ""))
    return Stream(engine.recognizer.models, options, end_silence_s=number(query, "end_silence", END_SILENCE_S))


def _fixed(path: str, response: Response) -> Route:
    return Route(path, response, methods=["GET"])


async def _refuse(_request: Request, error: Exception) -> Response:
    return error_response(error)


async def _apologise(_request: Request, _error: Exception) -> Response:
    return error_response(RefusedError("the server failed: its log has the cause", HTTPStatus.INTERNAL_SERVER_ERROR))
