"""The evaluation as one HTML page that loads nothing and runs no script."""

import base64
from collections.abc import Iterator
from pathlib import Path

import av
import jinja2
import jiwer
import numpy as np

from asr.audio.encode import encode
from asr.audio.files import AudioFile, read_start
from asr.audio.pcm import Floats
from asr.evaluation.cases import Case, Fault
from asr.evaluation.summary import Summary

_MAX_AUDIO_S = 120
_PAPER, _INK = np.array([247, 249, 252]), np.array([16, 52, 130])


def render_report(summary: Summary) -> str:
    pages = jinja2.Environment(loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, trim_blocks=True)
    helpers = {"differences": _differences, "audio_url": _audio_url, "heat_map_url": _heat_map_url}
    return pages.get_template("report.html").render(summary=summary, Fault=Fault, **helpers)


def _differences(case: Case) -> Iterator[tuple[str, str]]:
    """Runs of the reference's words beside the hypothesis's; they are the same where it was right."""
    aligned = jiwer.process_words(*case.compared)
    for run in aligned.alignments[0]:
        wanted = aligned.references[0][run.ref_start_idx : run.ref_end_idx]
        yield " ".join(wanted), " ".join(aligned.hypotheses[0][run.hyp_start_idx : run.hyp_end_idx])


def _audio_url(path: Path) -> str:
    with AudioFile(path) as audio:
        samples = read_start(audio, _MAX_AUDIO_S)
    return _data_url("audio/mpeg", encode(samples, "mp3", "libmp3lame", 32_000))


def _heat_map_url(weights: Floats) -> str:
    """One pixel for each weight, each row scaled to its own peak."""
    shade = (weights / (weights.max(axis=1, keepdims=True) + 1e-9))[..., None]
    frame = av.VideoFrame.from_ndarray((_PAPER + shade * (_INK - _PAPER)).astype(np.uint8), "rgb24")
    png = av.CodecContext.create("png", "w")
    assert isinstance(png, av.VideoCodecContext)
    png.width, png.height, png.pix_fmt = frame.width, frame.height, "rgb24"
    return _data_url("image/png", b"".join(map(bytes, [*png.encode(frame), *png.encode(None)])))


def _data_url(media_type: str, data: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"
