"""Train the listener with phoneme CTC on real speech: `python -m training.recipes.listener --help`."""

from pathlib import Path
from typing import Annotated

import torch
import typer
from rapidfuzz.distance import Levenshtein
from torch import Tensor
from torch.nn import functional

from asr.runtime import Device
from asr.terminal import run_script
from training.data.augment import mask, stretch
from training.data.speech_set import Clip, SpeechSet
from training.data.streams import Streams
from training.loop import Schedule, fit, pick_device
from training.networks.streaming import LISTENER, ConvGru
from training.networks.weights import SHIPPED, save_weights
from wakeword.phonetics.dictionary import look_up
from wakeword.phonetics.phonemes import BLANK, to_classes

_MEAN_PAUSE_S = 0.4
# People say a wake word more slowly than they read a book, so slow tempos outnumber fast ones.
_DURATION_FACTORS = (0.9, 1, 1, 1.1, 1.25, 1.45)
_CONSISTENCY_WEIGHT = 0.2


class ListenerTask:
    """Each stream is heard twice, in different acoustics, and the two hearings are also asked to agree."""

    def __init__(self, network: ConvGru, speech_set: SpeechSet, streams: Streams, rows: int) -> None:
        self._network, self._streams, self._rows = network, streams, rows
        self._phonemes = {clip: to_classes(said) for clip in speech_set.clips if (said := look_up(clip.text))}
        self._training = [clip for clip in self._phonemes if not clip.held_out]
        clean, contents = streams.draw(
            [clip for clip in self._phonemes if clip.held_out], 2 * rows, _MEAN_PAUSE_S
        )
        self._validation = {"clean": clean, "noisy": streams.acoustics(clean)}, self._targets(contents)
        self._memory = network.initial_state(2 * rows)[-1]

    def loss(self) -> Tensor:
        streams, network = self._streams, self._network
        clean, contents = streams.draw(self._training, self._rows, _MEAN_PAUSE_S)
        heard = streams.acoustics(clean.repeat(2, 1), talkers=torch.cat([clean.roll(1, 0), clean.roll(2, 0)]))
        tail, *pasts, _ = network.initial_state(len(heard))
        log_mel = network.frames(heard, tail)[0]
        frames = int(log_mel.shape[1] * streams.random.choice(_DURATION_FACTORS)) // 4 * 4
        # Half the rows carry on from the last batch's memory, so the GRU learns to run for ever.
        memory = self._memory * streams.dice.chance(0.5, len(heard))
        with torch.autocast(clean.device.type, torch.bfloat16, enabled=clean.is_cuda):
            _, logits, state = network.hear(mask(stretch(log_mel, frames), streams.dice), [*pasts, memory])
        self._memory = state[-1].detach()

        log_probs, targets = logits.log_softmax(dim=2), 2 * self._targets(contents)
        labels = torch.tensor([phoneme for row in targets for phoneme in row], device=clean.device)
        lengths = [log_probs.shape[1]] * len(targets), [len(row) for row in targets]
        ctc = functional.ctc_loss(log_probs.transpose(0, 1), labels, *lengths, BLANK, "sum", True)  # type: ignore[arg-type]
        other_hearing = log_probs.detach().roll(self._rows, 0)
        consistency = functional.kl_div(log_probs, other_hearing, reduction="sum", log_target=True)
        return (ctc + _CONSISTENCY_WEIGHT * consistency) / len(labels)

    def validate(self) -> str:
        conditions, targets = self._validation
        report = []
        for name, audio in conditions.items():
            best = self._network(audio, self._network.initial_state(len(audio)))[1].argmax(dim=2).cpu()
            said = [
                [phoneme for phoneme in row.unique_consecutive().tolist() if phoneme != BLANK] for row in best
            ]
            errors = sum(map(Levenshtein.distance, said, targets))
            report.append(f"{name} {errors / sum(map(len, targets)):.1%}")
        return f"phoneme errors on held-out speakers: {', '.join(report)}"

    def _targets(self, contents: list[list[Clip]]) -> list[list[int]]:
        return [[phoneme for clip in row for phoneme in self._phonemes[clip]] for row in contents]


def main(
    speech: Annotated[Path, typer.Argument(help="A folder made by training.recipes.prepare_speech.")],
    out: Path = SHIPPED / "listener.safetensors",
    checkpoint: Path = Path("runs/listener.pt"),
    minutes: float = 15,
    rows: Annotated[int, typer.Option(help="Streams of 20 s in a batch; about 4 suits a CPU.")] = 48,
    device: Device = Device.AUTO,
) -> None:
    torch.manual_seed(0)
    place, speech_set = pick_device(device), SpeechSet.open(speech)
    network = ConvGru(LISTENER, dropout=0.08).to(place)
    task = ListenerTask(network, speech_set, Streams(speech_set, place, seed=0), rows)
    schedule = Schedule(4e-3, minutes=minutes, reports=20)
    fit(network, task.loss, schedule, checkpoint, job={"network": "listener"}, validate=task.validate)
    save_weights(network, out)


if __name__ == "__main__":
    run_script(main)
