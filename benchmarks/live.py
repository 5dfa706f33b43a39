"""Live recognition on one core: `python -m benchmarks.live MANIFEST`.

Audio arrives 40 ms at a time on a clock of its own. Every call's real duration is added to that clock, so a slow
call delays all that follow just as it would with a microphone, but nothing has to sleep.
"""

import difflib
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import psutil
from typer import Option

import asr
from asr.audio.files import read_audio
from asr.audio.pcm import SAMPLE_RATE, STEP_SAMPLES, Reblocker, Samples, to_samples
from asr.corpora import read_manifest
from asr.live import END_SILENCE_S, Caption, Stream
from asr.metrics import plain
from asr.terminal import run_script
from benchmarks.common import FasterWhisper, print_table, word_error_percent

_ALIGNER = "facebook/wav2vec2-base-960h"
_GAP_S = 1.5
_PEER_UTTERANCES = 30
_SOAK_PERIOD_S = 1800


class Spoken(NamedTuple):
    word: str
    start_s: float
    end_s: float


@dataclass
class Run:
    shown: list[tuple[float, Caption]] = field(default_factory=list)  # each caption, and the clock when it came
    cpu_s: float = 0.0
    worst_lag_s: float = 0.0
    heard_s: float = 0.0
    clock_s: float = 0.0

    def play(self, stream: Stream, pieces: Iterable[Samples], now_s: Callable[[], float] = time.perf_counter) -> "Run":
        steps = Reblocker(STEP_SAMPLES)
        for step in (step for piece in pieces for step in steps.feed(piece)):
            self.heard_s += len(step) / SAMPLE_RATE
            started_s, cpu_s = now_s(), time.process_time()
            captions = stream.feed(step)
            self.cpu_s += time.process_time() - cpu_s
            self.clock_s = max(self.clock_s, self.heard_s) + now_s() - started_s
            self.worst_lag_s = max(self.worst_lag_s, self.clock_s - self.heard_s)
            self.shown += [(self.clock_s, caption) for caption in captions]
        return self

    @property
    def finals(self) -> list[tuple[float, Caption]]:
        return [each for each in self.shown if each[1].final]


def room_tone(seconds: float) -> Samples:
    return np.random.default_rng(0).normal(0, 5e-4, to_samples(seconds)).astype(np.float32)


def align(clips: Sequence[Samples], texts: Sequence[str]) -> Iterator[Spoken]:
    """When each reference word was spoken, by a model that shares nothing with ours."""
    import torch
    from torchaudio.functional import forced_align, merge_tokens
    from transformers import Wav2Vec2CTCTokenizer, Wav2Vec2ForCTC

    network, letters = Wav2Vec2ForCTC.from_pretrained(_ALIGNER), Wav2Vec2CTCTokenizer.from_pretrained(_ALIGNER)
    offset_s = 0.0
    for clip, text in zip(clips, texts, strict=True):
        with torch.inference_mode():
            log_probs = network(torch.from_numpy((clip - clip.mean()) / clip.std())[None]).logits.log_softmax(2)
        path, scores = forced_align(log_probs, torch.tensor([letters(text.upper()).input_ids]))
        spans = iter(merge_tokens(path[0], scores[0]))
        for word in text.split():
            own = list(itertools.islice(spans, len(word) + 1))[: len(word)]  # A separator follows each word.
            yield Spoken(plain(word), offset_s + 0.02 * own[0].start, offset_s + 0.02 * own[-1].end)
        offset_s += len(clip) / SAMPLE_RATE + _GAP_S


def word_delays(run: Run, spoken: Sequence[Spoken]) -> np.ndarray:
    """From each word's end until it is first shown rightly spelt, in its place; infinite if it never is."""
    starts_s, ends_s = np.array([[each.start_s, each.end_s] for each in spoken]).T
    shown_s = np.full(len(spoken), np.inf)
    for clock_s, caption in run.shown:
        first, last = np.searchsorted(ends_s, caption.start - 0.3), np.searchsorted(starts_s, caption.time)
        said = [each.word for each in spoken[int(first) : int(last)]]
        for at, _, count in difflib.SequenceMatcher(
            None, said, plain(caption.text).split(), False
        ).get_matching_blocks():
            matched = shown_s[first + at : first + at + count]
            np.minimum(matched, clock_s, out=matched)
    return shown_s - ends_s


def percentiles_ms(seconds: Iterable[float], *points: int) -> str:
    return ", ".join(f"{1000 * each:.0f}" for each in np.percentile(list(seconds), points, method="higher"))


def _figures(model: str, manifest: Path, count: int, timed: int, end_silence_s: float) -> Iterator[tuple[str, str]]:
    recognizer, recordings = asr.load(model, threads=1, device="cpu"), read_manifest(manifest)[:count]
    clips, texts = [read_audio(each.path) for each in recordings], [each.text or "" for each in recordings]
    audio = np.concatenate([piece for clip in clips for piece in (clip, room_tone(_GAP_S))])

    def wer(text: str) -> str:
        return f"{word_error_percent([' '.join(texts)], [text]):.2f}"

    yield "WER % of the same audio as a file", wer(recognizer.transcribe(audio).text)
    run = Run().play(recognizer.stream(end_silence_s=end_silence_s), [audio])
    yield "WER % of the finals", wer(" ".join(caption.text for _, caption in run.finals))
    waits_s = [clock_s - caption.time for clock_s, caption in run.finals]
    yield f"End detected to final, ms: median, 95th percentile of {len(waits_s)}", percentiles_ms(waits_s, 50, 95)
    yield "Share of the core in speech, %", f"{100 * run.cpu_s * SAMPLE_RATE / sum(map(len, clips)):.1f}"
    quiet = Run().play(recognizer.stream(), [room_tone(600)])
    yield "Share of the core in silence, %", f"{100 * quiet.cpu_s / quiet.heard_s:.2f}"
    peer, peer_s = FasterWhisper(model), []
    for _, caption in run.finals[:_PEER_UTTERANCES]:
        started_s = time.perf_counter()
        peer(audio[to_samples(caption.start) : to_samples(caption.end)])
        peer_s.append(time.perf_counter() - started_s)
    yield f"faster-whisper started at the detected end, ms, of {len(peer_s)}", percentiles_ms(peer_s, 50, 95)
    delays_s = word_delays(run, list(align(clips[:timed], texts[:timed])))
    yield f"Word's end to its showing, ms: median, 75th percentile of {len(delays_s)}", percentiles_ms(delays_s, 50, 75)


def soak(model: str, manifest: Path, hours: float) -> Iterator[list[str]]:
    """The same half hour again and again, in one stream: sentences, with a minute of room tone after each.

    Its clock is CPU time, so that whatever else the machine does in those hours is not taken for lag.
    """
    stream, run = asr.load(model, threads=1, device="cpu").stream(), Run()
    while run.heard_s < 3600 * hours:
        run, until_s = Run(heard_s=run.heard_s, clock_s=run.clock_s), run.heard_s + _SOAK_PERIOD_S
        for recording in itertools.cycle(read_manifest(manifest)):
            sound = np.concatenate([read_audio(recording.path), room_tone(60)])
            run.play(stream, [sound[: len(sound) // STEP_SAMPLES * STEP_SAMPLES]], time.process_time)
            if run.heard_s >= until_s:
                break
        megabytes = psutil.Process().memory_info().rss / 1e6
        yield [f"{run.heard_s / 3600:.1f}", str(len(run.finals)), f"{1000 * run.worst_lag_s:.0f}", f"{megabytes:.0f}"]


def main(
    manifest: Path,
    model: str = "base.en",
    clips: int = 200,
    timed_clips: Annotated[int, Option(help="How many of them are aligned, to time their words.")] = 60,
    end_silence: float = END_SILENCE_S,
    soak_hours: Annotated[float, Option(help="Measure lag and memory over this long instead.")] = 0,
) -> None:
    """Join a manifest's clips, 1.5 s apart, into one stream, and play it.

    Example: python -m benchmarks.live test-clean-200 --clips 100
    """
    if soak_hours:
        print_table(["Hours", "Finals", "Worst lag, ms", "Memory, MB"], soak(model, manifest, soak_hours))
    else:
        print_table(["Figure", "Measured"], _figures(model, manifest, clips, timed_clips, end_silence))


if __name__ == "__main__":
    run_script(main)
