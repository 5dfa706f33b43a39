"""Running a command on a damaged copy of a file, under caps on memory and time.

`python -m tests.damage` reads cases from standard input. Each runs in a fork, which costs neither imports nor loading.
"""

import json
import os
import random
import re
import resource
import signal
import sys
import traceback

MAX_BYTES = 4 << 30
MAX_CPU_S = 60
MAX_WAIT_S = 600
MODEL = "tiny.en"

_NASTY = (b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"\1\0\0\0", b"\0\0\0\x80", b'"', b"\n", b"\t", b"\0")
_VALUES = (b"-1", b"0", b"99999999999", b"1e999", b"NaN", b"null", b"[]", b"{}", b'""', b'"x"', b"true", b"0.5")


def damaged(data, seed):
    """Cut short, flipped, overwritten, spliced, or with one value swapped; mostly near an end, where headers are."""
    dice, data = random.Random(seed), bytearray(data)

    def place():
        near = dice.randrange(min(len(data), dice.choice((64, 512, 4096))))
        return dice.choice((near, near, len(data) - 1 - near, dice.randrange(len(data))))

    at, length = place(), dice.choice((1, 7, 100, 5000))
    values = list(re.finditer(rb'(?<=":) ?(-?[\d.]+|"[^"]*"|\[[^][]*\])', data[:100_000]))
    match dice.randrange(9 if values else 6):
        case 0:
            del data[at:]
        case 1:
            for _ in range(dice.choice((1, 3, 30))):
                data[place()] ^= 1 << dice.randrange(8)
        case 2:
            data[at : at + length] = dice.randbytes(len(data[at : at + length]))
        case 3:
            nasty = dice.choice(_NASTY)
            data[at : at + len(nasty)] = nasty
        case 4:
            del data[at : at + length]
        case 5:
            data[at:at] = data[at : at + length]
        case _:
            data[slice(*dice.choice(values).span())] = dice.choice(_VALUES)
    return bytes(data)


def _child(case, mains):
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_S, MAX_CPU_S))
    signal.alarm(MAX_WAIT_S)
    os.chdir(case["folder"])
    os.environ |= case["env"]
    for number, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(name, os.O_WRONLY | os.O_CREAT), number)
    sys.argv, status = case["command"], 0
    try:
        mains[sys.argv[0]]()
    except SystemExit as stop:
        status = stop.code or 0
    except BaseException:
        traceback.print_exc()
        status = 70
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def main():
    import asr.cli
    import asr.evaluation.speech
    import training.speech.folder
    import training.speech.outcome  # noqa: F401
    import wakeword.cli
    from asr.archive.hearing import Setup
    from asr.runtime import Hardware

    Setup(MODEL, Hardware(threads=1), asr.Options()).recognizer()
    for line in sys.stdin:
        if not (pid := os.fork()):
            _child(json.loads(line), {"asr": asr.cli.main, "wakeword": wakeword.cli.main})
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)


if __name__ == "__main__":
    main()
