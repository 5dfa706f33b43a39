"""Drawing a scene: its spectrogram above its labels."""

import textwrap
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from asr.audio.pcm import STEP_S, STEP_SAMPLES, Samples
from asr.pictures import save_picture
from training.data.wake_dataset import Kind, Scene, widened_labels
from training.plots import show_spectrogram

_COLOURS = {Kind.TRIGGER: "tab:green", Kind.SOUND_ALIKE: "tab:orange", Kind.OTHER: "tab:blue"}


def draw_scene(scene: Scene, samples: Samples, path: Path) -> None:
    figure = Figure(figsize=(12, 5.5), layout="constrained")
    sound, words, targets = figure.subplots(3, sharex=True, height_ratios=(4, 1, 1.4))
    show_spectrogram(sound, samples)
    sound.set_title(scene.path)

    for kind, colour in _COLOURS.items():
        events = [event for event in scene.events if event.kind == kind]
        words.broken_barh(
            [(e.start_s, e.end_s - e.start_s) for e in events], (0, 1), color=colour, alpha=0.4, label=kind
        )
        for event in events:
            text = textwrap.fill(
                event.text, max(7, int(14 * (event.end_s - event.start_s))), max_lines=3, placeholder="…"
            )
            words.text(
                (event.start_s + event.end_s) / 2,
                0.5,
                text,
                ha="center",
                va="center",
                size=8,
                parse_math=False,
            )
    words.set(ylabel="words", yticks=[], ylim=(0, 1))

    labels, weights = widened_labels(scene.events, len(samples) // STEP_SAMPLES)
    edges_s = np.arange(len(labels) + 1) * STEP_S
    targets.stairs(1 - weights, edges_s, fill=True, color="0.85", label="no loss")
    targets.stairs(labels, edges_s, color="black", label="widened label")
    targets.set(ylabel="label", xlabel="seconds", yticks=[0, 1], ylim=(-0.1, 1.1))
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    save_picture(figure, path)
