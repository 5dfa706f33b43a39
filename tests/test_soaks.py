"""Hours of audio piped through each command: results as it goes, as good at the end, in flat memory and linear time."""

import json
import subprocess

import numpy as np
import psutil
import pytest

from asr.audio.pcm import SAMPLE_RATE, to_int16, to_samples
from tests.microphone import wait_for
from tests.support import EXAMPLE_TEXT, command, hiss, sentences, wav_header, wer

ALEXA_ENDS_S = 4.3
LONGEST_SENTENCE_S = 10


class Soak:
    """Each "hour" has the same turns. A turn is the example, a real sentence, and then hiss."""

    def __init__(self, example, output, hours, turns, turn_s):
        self._example, self._output, self._hours = example, output, hours
        self._hour_s, self._turn_s = turns * turn_s, turn_s
        short = [each for each in zip(*sentences(60), strict=True) if len(each[0]) < to_samples(LONGEST_SENTENCE_S)]
        self._turns = [short[at % len(short)] for at in range(turns)]

    def run(self, *arguments, parse, opening=b""):
        """Return the first hour's and the last's results. `parse` makes (start, end, text) of the printed lines."""

        def results(hour):
            start_s = hour * self._hour_s
            lines = self._output.read_text("utf-8").split("\n")[:-1]
            shifted = ((start - start_s, end - start_s, text) for start, end, text in parse(lines))
            return [each for each in shifted if 0 < each[1] <= self._hour_s]

        resident_bytes, cpu_s = [], []
        with (
            self._output.open("w") as stdout,
            subprocess.Popen(command(*arguments), stdin=subprocess.PIPE, stdout=stdout) as process,
        ):
            watched = psutil.Process(process.pid)
            process.stdin.write(opening)
            for _ in range(self._hours):
                # A pipe holds only a few seconds, so the command has all but caught up when this returns.
                process.stdin.writelines(self._hour())
                resident_bytes.append(watched.memory_info().rss)
                cpu_s.append(sum(watched.cpu_times()[:2]))
            wait_for(lambda: results(self._hours - 1))
        assert process.returncode == 0
        self._check_costs(resident_bytes, np.diff(cpu_s))
        return results(0), results(self._hours - 1)

    def check_transcript(self, segments):
        said = " ".join(f"{EXAMPLE_TEXT} {text}" for _, text in self._turns)
        assert wer([said], [" ".join(text for *_, text in segments)]) < 0.1
        assert [start for start, _, text in segments if text.startswith("The bread")] == self.each_turn_at(0.15)

    def each_turn_at(self, time_s):
        return pytest.approx([time_s + turn * self._turn_s for turn in range(len(self._turns))], abs=0.2)

    def _check_costs(self, resident_bytes, hourly_cpu_s):
        print(f"MB after each hour: {np.round(resident_bytes, -5) / 1e6}; CPU s for each: {hourly_cpu_s.round(1)}")
        heard_bytes = self._hours * to_samples(self._hour_s) * np.float32().nbytes
        assert max(resident_bytes) - resident_bytes[1] < 12e6 + heard_bytes / 100
        if self._hour_s == 3600:  # Any less is over too soon for its time to mean anything.
            assert hourly_cpu_s[-3:].min() < 1.3 * hourly_cpu_s[:3].max()

    def _hour(self):
        quiet = hiss(self._turn_s)
        for clip, _ in self._turns:
            yield to_int16(np.concatenate([self._example, quiet[:SAMPLE_RATE], clip, quiet])[: len(quiet)]).tobytes()


@pytest.fixture
def soak(request, example, tmp_path):
    return Soak(example, tmp_path / "stdout", *request.param)


def lengths(turn_s):
    small = pytest.param((4, 1, 180), id="small")
    whole = pytest.param((10, 3600 // turn_s, turn_s), id="10h", marks=pytest.mark.slow)
    return pytest.mark.parametrize("soak", [small, whole], indirect=True)


@lengths(turn_s=30)
def test_asr_transcribe(soak):
    def parse(lines):
        return [(int(start) / 1000, int(end) / 1000, text) for start, end, text in (x.split("\t") for x in lines[1:])]

    for hour in soak.run("asr", "transcribe", "-", "--output-format", "tsv", parse=parse, opening=wav_header(0)):
        soak.check_transcript(hour)


@lengths(turn_s=240)
def test_asr_listen(soak):
    def parse(lines):
        return [(each["start"], each["end"], each["text"]) for each in map(json.loads, lines) if each["final"]]

    for hour in soak.run("asr", "listen", "--input", "-", "--json", parse=parse):
        soak.check_transcript(hour)


@lengths(turn_s=30)
def test_wakeword_listen(soak):
    def parse(lines):
        return [(each["start"], each["end"], each["word"]) for each in map(json.loads, lines)]

    for hour in soak.run("wakeword", "listen", "--word", "alexa", "--input", "-", "--json", parse=parse):
        assert [end for _, end, _ in hour] == soak.each_turn_at(ALEXA_ENDS_S)
