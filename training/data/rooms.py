"""Simulated rooms."""

import numpy as np
import pyroomacoustics

from asr.audio.pcm import SAMPLE_RATE, Floats, to_samples

_TAPS = to_samples(0.6)
_MAX_REFLECTIONS = 24
_LEAD_SAMPLES = 40


def simulate_rooms(count: int, random: np.random.Generator) -> Floats:
    """(count, taps) impulse responses of unit energy, from a cupboard to a hall.

    Each starts at its direct sound, so a word keeps its times when it is played in the room.
    """
    responses = np.zeros((count, _TAPS), np.float32)
    for response in responses:
        size = random.uniform((2.5, 2.5, 2.3), (9, 7, 4))
        absorption, reflections = pyroomacoustics.inverse_sabine(random.uniform(0.17, 0.8), size)
        room = pyroomacoustics.ShoeBox(
            size,
            fs=SAMPLE_RATE,
            materials=pyroomacoustics.Material(absorption),
            max_order=min(reflections, _MAX_REFLECTIONS),
            air_absorption=True,
        )
        talker, far_point = random.uniform(0.3, size - 0.3, (2, 3))
        microphone = talker + random.uniform(0.08, 1) * (far_point - talker)
        room.add_source(talker).add_microphone(microphone).compute_rir()
        direct = to_samples(float(np.linalg.norm(microphone - talker)) / room.c)
        filter_delay = pyroomacoustics.constants.get("frac_delay_length") // 2
        taps = room.rir[0][0][direct + filter_delay - _LEAD_SAMPLES :][:_TAPS]
        response[: len(taps)] = taps / np.linalg.norm(taps)
    return responses
