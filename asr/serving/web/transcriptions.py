"""OpenAI's `/v1/audio/transcriptions` and `/v1/audio/translations`."""

from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass

from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from asr.audio.files import AudioFile
from asr.audio.pcm import SAMPLE_RATE, Samples
from asr.recognizer.options import Options
from asr.recognizer.recognizer import to_passage
from asr.recognizer.tokens import Task
from asr.runtime import usable_cores
from asr.serving.engine import Engine
from asr.serving.limits import Room
from asr.serving.web.order import Order
from asr.serving.web.replies import events, reply
from asr.serving.web.uploads import Uploads
from asr.transcript import Passage, Transcript


class Transcriptions:
    """An ASGI app, and not a plain endpoint, so that it holds the upload for as long as a streamed reply lasts."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self._uploads = engine, Uploads(engine.limits)
        self._queue, self._workers = Room(engine.limits.queue, "files in the queue"), CapacityLimiter(usable_cores())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        task = Task.TRANSLATE if scope["path"].endswith("translations") else Task.TRANSCRIBE
        async with self._uploads.receive(request) as form:
            order = Order.read(form, task)
            self._engine.recognizer.models.check(order.options)
            with self._queue.take(), await to_thread.run_sync(AudioFile, order.file) as file:
                job = _Job(self._engine, file)
                passages = self._in_turns(job.passages(order.options))
                if order.stream:
                    await StreamingResponse(events(passages), media_type="text/event-stream")(scope, receive, send)
                else:
                    await reply(order, await _gather(passages, request), job.heard_s)(scope, receive, send)

    async def _in_turns(self, passages: Iterator[Passage]) -> AsyncIterator[Passage]:
        """Files take turns a passage at a time, so a short one never waits for the whole of a long one."""
        while passage := await to_thread.run_sync(next, passages, None, limiter=self._workers):
            yield passage


@dataclass
class _Job:
    engine: Engine
    file: AudioFile
    heard_s: float = 0.0

    def __post_init__(self) -> None:
        self.engine.limits.check_length(self.file.duration_s or 0)

    def passages(self, options: Options) -> Iterator[Passage]:
        return map(to_passage, self.engine.recognizer.readings(self._blocks(), options))

    def _blocks(self) -> Iterator[Samples]:
        for block in self.file:
            self.heard_s += len(block) / SAMPLE_RATE
            self.engine.limits.check_length(self.heard_s)  # A header may give no length, or a false one.
            yield block


async def _gather(passages: AsyncIterator[Passage], request: Request) -> Transcript:
    gathered = []
    async for passage in passages:
        if await request.is_disconnected():
            raise ClientDisconnect
        gathered.append(passage)
    return Transcript(tuple(gathered))
