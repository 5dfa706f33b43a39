"""Speak the audio that the project ships: `python -m training.recipes.spoken_examples --help`."""

from pathlib import Path

import numpy as np

from asr.audio.encode import encode
from asr.audio.pcm import Samples, to_samples, write_wav
from asr.recognizer.sinks import PROBE_SPEECH
from asr.terminal import run_script
from training.synthesis.clips import trim
from training.synthesis.voices import Delivery, Kokoro
from wakeword.phonetics.phrase import Phrase

# (voice, words, the pause after them in seconds)
_EXAMPLE = (
    ("af_heart", "the bread is in the oven and it should be ready soon", 0.9),
    ("am_michael", "alexa", 0.5),
    ("am_michael", "set a timer for twenty minutes", 0.4),
)
_PROBE = (
    ("af_bella", "the ferry left the harbor an hour before the storm arrived", 0.3),
    ("am_fenrir", "nobody on board had thought to bring a warm coat", 0.5),
    ("bf_emma", "we stood by the engine room and told each other stories", 0.2),
    ("bm_george", "the captain made tea for everyone and asked about our plans", 0.6),
    ("af_sarah", "some were going home and others had never seen the island", 0.3),
    ("am_puck", "when the rain stopped the lights of the village came into view", 0.4),
    ("af_aoede", "a small boy waved to us from the end of the pier", 0.2),
    ("am_michael", "we carried our bags up the hill to the only hotel", 0.5),
    ("af_kore", "the owner had kept some soup warm on the stove", 0.3),
    ("bm_fable", "by morning the sea was as calm as a pond", 0.3),
)


def _speak(kokoro: Kokoro, lines: tuple[tuple[str, str, float], ...]) -> Samples:
    parts = [np.zeros(to_samples(0.15), np.float32)]
    for voice, text, pause_s in lines:
        parts.append(trim(kokoro.speak_as([(voice, 1)], Phrase.parse(text), Delivery()), keep_all_sounds=True))
        parts.append(np.zeros(to_samples(pause_s), np.float32))
    speech = np.concatenate(parts)
    # No room is digitally silent.
    return speech + np.random.default_rng(0).normal(0, 3e-4, len(speech)).astype(np.float32)


def main(voices: Path | None = None, example: Path = Path("examples/kitchen.wav")) -> None:
    """Write the README's example, and the speech on which a new checkpoint's padding is measured.

    Example: python -m training.recipes.spoken_examples --voices VOICES
    """
    kokoro = Kokoro(voices)
    write_wav(example, _speak(kokoro, _EXAMPLE))
    PROBE_SPEECH.write_bytes(encode(_speak(kokoro, _PROBE), "ogg", "libopus", 24_000))


if __name__ == "__main__":
    run_script(main)
