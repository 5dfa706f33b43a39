"""What the shipped words should not fire on, at the default sensitivity: `python -m benchmarks.wake_alarms --help`."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from asr.audio.files import find_audio, read_audio
from asr.audio.pcm import SAMPLE_RATE, to_samples
from asr.runtime import seed_graphs
from asr.terminal import run_script
from benchmarks.common import print_table
from training.synthesis import scripts
from training.synthesis.voices import Delivery, Kokoro, Piper, Voices
from wakeword import Detector
from wakeword.phonetics.phrase import Phrase
from wakeword.words.word import shipped_phrases

# Those that a word's training could have spoken are left out, but for its halves.
NEAR_MISSES = {
    "alexa": "Alexis, a lecture, Alex, Alexander, election, relax a bit, a Lexus, electric, elect some, Melissa",
    "computer": "commuter, compute, a pewter, compete here, come to her, confuser, a tutor, completer, consumer",
    "jarvis": "harvest, service, Travis, a jar of it, Marvin, nervous, Elvis, jars, garbage, Davis, carve this",
    "hey jarvis": "hey, jarvis, hey Travis, hey Marvin, a service, hey Charles, they harvest, hey Janice, hey George",
    "hey siri": "hey, siri, hey Sarah, a series, hey Cindy, hey sorry, history, hey silly, they see me, hey Terry",
    "hey mycroft": "hey, mycroft, hey Microsoft, hey Michael, hey my cross, aircraft, hey Minecraft, hey my coffee",
    "okay nabu": "okay, nabu, okay now, okay Google, okay not you, okay bamboo, a canoe, okay number two, okay Nadia",
}
_UNHEARD_PIPER = ("en/en_GB/cori/high/en_GB-cori-high",)


def alarms(folder: Path) -> list[object]:
    detector, counts, samples = Detector(shipped_phrases()), Counter[str](), 0
    for audio in map(read_audio, find_audio(folder)):
        samples += len(audio)
        counts.update(found.word for found in detector.feed(audio))
    hours = samples / SAMPLE_RATE / 3600
    rate, worst = counts.total() / hours / len(detector.words), max(counts.values(), default=0) / hours
    return [folder.name, f"{hours:.2f}", dict(counts) or 0, f"{rate:.2f}", f"{worst:.2f}"]


def near_misses(voices: list[Voices]) -> Iterator[list[object]]:
    random = np.random.default_rng(0)
    for word, listed in NEAR_MISSES.items():
        detector, phrase = Detector([word]), Phrase.parse(word)
        taught = {each.text for each in islice(scripts.sound_alikes(phrase, random), 2000)} - set(phrase.words)
        lines = [line for line in map(Phrase.parse, listed.split(", ")) if line.text not in taught]
        accepted = [
            line.text
            for line in lines
            for voice in voices
            if detector.feed(np.pad(voice.speak(line, Delivery(), random)[1], to_samples(0.5))) + detector.flush()
        ]
        yield [word, len(lines) * len(voices), len(accepted), ", ".join(dict.fromkeys(accepted))]


def main(
    folders: Annotated[list[Path], Option("--audio", help="Recordings without the words; may be repeated.")],
    voices: Annotated[Path, Option(help="Kokoro voices that the words were not trained on.")],
    mandarin: Annotated[Path, Option(help="A file trained from the text 小云小云.")],
    mandarin_said: Annotated[Path, Option(help="Real recordings of that.")],
    mandarin_other: Annotated[Path, Option(help="Other Mandarin speech.")],
) -> None:
    """Count false alarms in recordings, and near misses that are accepted.

    Example: python -m benchmarks.wake_alarms --audio A --voices V --mandarin M --mandarin-said S --mandarin-other O
    """
    print_table(["Audio", "Hours", "False alarms", "An hour, each word", "The worst word"], map(alarms, folders))
    seed_graphs(0)
    kokoro = Kokoro(voices)
    print_table(
        ["Word", "Near misses", "Accepted", "Which"], near_misses([kokoro, kokoro, kokoro, Piper(_UNHEARD_PIPER)])
    )
    detector = Detector([mandarin])
    for folder in (mandarin_said, mandarin_other):
        fired = [bool(detector.feed(read_audio(path)) + detector.flush()) for path in find_audio(folder)]
        print(f"{detector.words[0].name} fires on {sum(fired)} of {len(fired)} clips in {folder.name}")


if __name__ == "__main__":
    run_script(main)
