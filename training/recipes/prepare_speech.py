"""Pack corpora for the listener and the segmenter: `python -m training.recipes.prepare_speech --help`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from asr.audio.files import find_audio, read_audio
from asr.audio.pcm import Samples, at_peak, to_samples
from asr.corpora import read_corpus
from asr.progress import track
from asr.recognizer.sinks import load_model
from asr.runtime import Hardware
from asr.search import Search
from asr.terminal import run_script
from training.data.noise import synthetic_noise
from training.data.rooms import simulate_rooms
from training.data.speech_set import CLIP_PEAK, SpeechSet

MAX_CLIP_S = 20
_MAX_NOISE_S = 60  # of each file, so that long ones do not crowd out the rest
_SYNTHETIC_NOISE_S = 900
_ROOMS = 600
_MIN_MEAN_LOG_PROB = -0.6


class Labeller:
    """Transcribes clips that have no text, and keeps each answer in a journal so that a rerun resumes."""

    def __init__(self, model: str, journal: Path, threads: int | None) -> None:
        self._model = load_model(model, Hardware(threads))
        self._journal = journal
        journal.parent.mkdir(parents=True, exist_ok=True)
        journal.touch()
        whole_lines = journal.read_text().split("\n")[:-1]
        self._labels: dict[str, str] = dict(map(json.loads, whole_lines))
        journal.write_text("".join(f"{line}\n" for line in whole_lines))

    def __call__(self, path: Path, samples: Samples) -> str:
        """The clip's text, or "" where the model is unsure."""
        if str(path) not in self._labels:
            model = self._model
            best = Search().run(model.decoder(model.encode(samples), model.tokens.prompt()))[0]
            sure = best.finished and np.mean(best.log_probs) > _MIN_MEAN_LOG_PROB
            self._labels[str(path)] = model.tokens.decode(best.tokens).strip() if sure else ""
            with self._journal.open("a") as journal:
                print(json.dumps([str(path), self._labels[str(path)]]), file=journal)
        return self._labels[str(path)]


def main(
    corpora: Annotated[list[Path], typer.Argument(help="Folders of speech, with or without text.")],
    noise: Annotated[list[Path], typer.Option(help="A folder of noise or music; may be repeated.")],
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    labeller: Annotated[str, typer.Option(help="The model that labels speech without text.")] = "base.en",
    threads: Annotated[int | None, typer.Option(min=1, help="The labeller's.")] = None,
) -> None:
    """Pack speech, noise and simulated rooms into the folder that the other recipes train on.

    Example: python -m training.recipes.prepare_speech LibriSpeech --noise ESC-10 --out data/speech
    """
    label = Labeller(labeller, out / "model-labels.jsonl", threads)

    def utterances() -> Iterator[tuple[str, str, str, bool, Samples]]:
        for recording in track([each for corpus in corpora for each in read_corpus(corpus)], "Packing"):
            samples = at_peak(read_audio(recording.path), CLIP_PEAK)
            if len(samples) <= to_samples(MAX_CLIP_S):
                text = recording.text or label(recording.path, samples)
                yield (
                    str(recording.path),
                    recording.speaker or recording.path.stem,
                    text,
                    not recording.text,
                    samples,
                )

    random = np.random.default_rng(0)
    paths = [path for folder in noise for path in find_audio(folder)]
    sounds = [at_peak(read_audio(path)[: to_samples(_MAX_NOISE_S)], CLIP_PEAK) for path in paths]
    sounds.append(synthetic_noise(_SYNTHETIC_NOISE_S, random))
    SpeechSet.write(out, utterances(), np.concatenate(sounds), simulate_rooms(_ROOMS, random))


if __name__ == "__main__":
    run_script(main)
