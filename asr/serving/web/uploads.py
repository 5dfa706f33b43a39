"""Receiving a form and its file: in memory, never on disk, and within the limits."""

import asyncio
import sys
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from http import HTTPStatus

from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import Request

from asr.errors import AuricleError
from asr.serving.limits import Limits, RefusedError, Room

_FULL_UPLOADS_HELD = 4
_SLOWEST_BYTES_PER_S = 8_000
_MAX_FIELDS = 256
_MAX_FIELD_BYTES = 1 << 16


class _InMemory(MultiPartParser):
    spool_max_size = sys.maxsize


class Uploads:
    """An upload is charged for the bytes that it has sent, so one that stalls keeps no other out."""

    def __init__(self, limits: Limits) -> None:
        self._limits, self._max_bytes = limits, limits.upload_mb * 1e6
        self._memory = Room(_FULL_UPLOADS_HELD * self._max_bytes, "large uploads")

    @asynccontextmanager
    async def receive(self, request: Request) -> AsyncIterator[FormData]:
        if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
            raise AuricleError("send the audio as multipart/form-data, in the field `file`")
        self._check_size(int(request.headers.get("content-length", 0)))
        with self._memory.share() as grow:
            body = self._body(request, grow)
            parser = _InMemory(
                request.headers, body, max_files=1, max_fields=_MAX_FIELDS, max_part_size=_MAX_FIELD_BYTES
            )
            try:
                form = await parser.parse()
            except MultiPartException as error:
                raise AuricleError(error.message) from error
            try:
                yield form
            finally:
                await form.close()

    async def _body(self, request: Request, grow: Callable[[int], None]) -> AsyncGenerator[bytes, None]:
        now_s, chunks, received = asyncio.get_running_loop().time, request.stream(), 0
        started_s = now_s()
        while True:
            due_s = min(now_s(), started_s + received / _SLOWEST_BYTES_PER_S) + self._limits.idle_s
            try:
                async with asyncio.timeout_at(due_s):
                    chunk = await anext(chunks, None)
            except TimeoutError:
                raise RefusedError("the upload stalled", HTTPStatus.REQUEST_TIMEOUT) from None
            if chunk is None:
                return
            self._check_size(received := received + len(chunk))
            grow(len(chunk))
            yield chunk

    def _check_size(self, size: int) -> None:
        if size > self._max_bytes:
            raise RefusedError(
                f"the upload is over {self._limits.upload_mb:g} MB: compress it, or raise --max-upload-mb",
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            )
