"""What happens to speech between the mouth and the network, on whole batches, on any device."""

import torch
from torch import Tensor
from torch.nn import functional

from asr.audio.pcm import SAMPLE_RATE

_LOUDNESS_FRAME_SAMPLES = 512
_RESPONSE_POINTS = 1024


class Dice:
    """Seeded random tensors, one row for each clip of a batch."""

    def __init__(self, seed: int, device: torch.device) -> None:
        self.device = device
        self._generator = torch.Generator(device).manual_seed(seed)

    def uniform(self, low: float, high: float, rows: int, columns: int = 1) -> Tensor:
        return low + (high - low) * torch.rand(rows, columns, generator=self._generator, device=self.device)

    def chance(self, probability: float, rows: int, columns: int = 1) -> Tensor:
        return self.uniform(0, 1, rows, columns) < probability

    def index(self, count: int, rows: int) -> Tensor:
        return torch.randint(count, (rows,), generator=self._generator, device=self.device)

    def curve(self, low: float, high: float, rows: int, knots: int, length: int) -> Tensor:
        """(rows, length) straight lines between random knots."""
        return _interpolate(self.uniform(low, high, rows, knots), length)


class Acoustics:
    """Plays clean speech in a random room, over random noise, into a random microphone. Times do not move."""

    def __init__(self, noise: Tensor, rooms: Tensor, dice: Dice) -> None:
        self._noise, self._rooms, self._dice = noise, rooms, dice

    def __call__(self, speech: Tensor, talkers: Tensor | None = None, harshness: float = 1.0) -> Tensor:
        """(batch, samples) near full scale -> the same shape. Some rows get `talkers` in the background.

        `harshness` scales the chances of a room, a second talker and loud noise.
        """
        dice, (rows, length) = self._dice, speech.shape
        speech = speech * dice.curve(0.45, 1.8, rows, 2 + length // (3 * SAMPLE_RATE), length)
        if talkers is not None:
            speech = speech + talkers * _gain(dice.uniform(-28, -9, rows)) * dice.chance(0.2 * harshness, rows)
        speech = self._reverberate(speech, dice.chance(0.55 * harshness, rows)[:, 0])
        noise = self._background(rows, length)
        # A row without speech gets its noise as if a quiet talker were there.
        noise = noise * loudest(speech).clamp(min=0.01) / loudest(noise).clamp(min=1e-6)
        below_db = torch.where(
            dice.chance(0.88 * harshness, rows), dice.uniform(-2, 28, rows), dice.uniform(30, 90, rows)
        )
        return self._record(speech + noise * _gain(-below_db))

    def _reverberate(self, speech: Tensor, chosen: Tensor) -> Tensor:
        if chosen.any():
            size = _fft_size(speech.shape[1] + self._rooms.shape[1])
            rooms = torch.fft.rfft(self._rooms[self._dice.index(len(self._rooms), int(chosen.sum()))], size)
            speech[chosen] = torch.fft.irfft(torch.fft.rfft(speech[chosen], size) * rooms, size)[:, : speech.shape[1]]
        return speech

    def _background(self, rows: int, length: int) -> Tensor:
        """Two stretches of the noise, each recoloured, so that a small collection goes further."""
        dice = self._dice
        if len(self._noise) < 2 * length:
            self._noise = self._noise.repeat(2 * length // len(self._noise) + 1)
        stretches = self._noise.unfold(0, length, 1)
        first, second = stretches[dice.index(len(stretches), 2 * rows)].chunk(2)
        second = torch.where(dice.chance(0.5, rows), second, second.flip(1))
        return self._equalise(first + second * _gain(dice.uniform(-30, 0, rows)), depth_db=12)

    def _record(self, sound: Tensor) -> Tensor:
        """A microphone's colour and bandwidth, its gain, and 16 bits that sometimes clip."""
        dice, rows = self._dice, len(sound)
        sound = self._equalise(sound, depth_db=7)
        peak_db = -55 * dice.uniform(0, 1, rows) ** 1.5
        peak_db = torch.where(dice.chance(0.06, rows), dice.uniform(0, 14, rows), peak_db)
        sound = sound * _gain(peak_db) / sound.abs().amax(dim=1, keepdim=True).clamp(min=1e-6)
        return (sound * 32768).round().clamp(-32768, 32767) / 32768

    def _equalise(self, sound: Tensor, depth_db: float) -> Tensor:
        dice, (rows, length) = self._dice, sound.shape
        size = _fft_size(length)
        hertz = torch.linspace(1, SAMPLE_RATE / 2, _RESPONSE_POINTS, device=sound.device)
        pitch_scale = ((hertz / hertz[-1]).sqrt() * (_RESPONSE_POINTS - 1)).long()
        response = _gain(dice.curve(-depth_db, depth_db, rows, 9, _RESPONSE_POINTS))[:, pitch_scale]
        low_hz = torch.where(dice.chance(0.3, rows), dice.uniform(60, 400, rows), 10)
        high_hz = torch.where(dice.chance(0.2, rows), dice.uniform(3300, 7500, rows), 1e5)
        response = response / (1 + (low_hz / hertz) ** 4) * torch.sigmoid((high_hz - hertz) / 60)
        response = _interpolate(response, size // 2 + 1)
        return torch.fft.irfft(torch.fft.rfft(sound, size) * response, size)[:, :length]


def loudest(sound: Tensor) -> Tensor:
    """The RMS of each row's loudest frame, (rows, 1)."""
    frames = sound.unfold(1, _LOUDNESS_FRAME_SAMPLES, _LOUDNESS_FRAME_SAMPLES)
    return frames.square().mean(dim=2).amax(dim=1, keepdim=True).sqrt()


def stretch(log_mel: Tensor, frames: int) -> Tensor:
    """Change the tempo but not the pitch of (batch, frames, bands)."""
    return functional.interpolate(log_mel.transpose(1, 2), frames, mode="linear").transpose(1, 2)


def mask(log_mel: Tensor, dice: Dice, harshness: float) -> Tensor:
    """SpecAugment: flatten two runs of bands, and about one short run of frames a second."""
    rows, frames, bands = log_mel.shape

    def runs(length: int, count: int, longest: float) -> Tensor:
        places = torch.arange(length, device=log_mel.device)
        starts = dice.uniform(-1, length, rows, count)[..., None]
        ends = starts + dice.uniform(0, longest, rows, count)[..., None]
        return ((places >= starts) & (places < ends)).any(dim=1)

    hidden = runs(bands, 2, bands / 7)[:, None] | runs(frames, frames // 100, 10)[..., None]
    return torch.where(
        hidden & dice.chance(harshness / 2, rows)[..., None], log_mel.mean(dim=(1, 2), keepdim=True), log_mel
    )


def _interpolate(rows: Tensor, length: int) -> Tensor:
    return functional.interpolate(rows[:, None], length, mode="linear", align_corners=True)[:, 0]


def _gain(decibels: Tensor) -> Tensor:
    return 10 ** (decibels / 20)


def _fft_size(length: int) -> int:
    """The next size with only small prime factors."""
    unit = 1 << max(length.bit_length() - 3, 0)
    return -(-length // unit) * unit
