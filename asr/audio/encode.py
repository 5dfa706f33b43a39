"""Compressing audio."""

import io

import av

from asr.audio.pcm import SAMPLE_RATE, Samples


def encode(samples: Samples, container: str, codec: str, bit_rate: int) -> bytes:
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate = SAMPLE_RATE
    encoded = io.BytesIO()
    with av.open(encoded, "w", container) as file:
        stream = file.add_stream(codec, SAMPLE_RATE, layout="mono", bit_rate=bit_rate)
        assert isinstance(stream, av.AudioStream)
        file.mux([*stream.encode(frame), *stream.encode(None)])
    return encoded.getvalue()
