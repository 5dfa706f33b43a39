"""`wakeword record`."""

import logging
import shlex
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from asr.audio.pcm import STEP_S
from asr.cli.source import InputOption, MicOption, open_source
from asr.errors import AuricleError
from asr.progress import with_level_meter
from asr.segmenter.segmenter import utterances
from wakeword.clips import file_stem, save_numbered
from wakeword.phonetics.phrase import Phrase

_MIN_S, _MAX_S = 0.3, 4.0

log = logging.getLogger(__name__)


def record(
    phrase: Annotated[str, Argument(help="The wake word or phrase, in any language.")],
    out: Annotated[Path, Option(help="The folder to add the recordings to.")],
    count: Annotated[int, Option(min=1, help="Five are enough; more, by everyone who will use it, are better.")] = 5,
    source: InputOption = None,
    mic: MicOption = None,
) -> None:
    """Record yourself saying a phrase, a file for each time, for `wakeword train --examples`.

    Example: wakeword record "bonjour maison" --out maison
    """
    if not (stem := file_stem(Phrase.written(phrase))):
        raise AuricleError(f"{phrase!r} has no words in it")
    out.mkdir(parents=True, exist_ok=True)
    saved = 0
    with open_source(source, mic) as audio, closing(with_level_meter(audio)) as blocks:
        log.info(
            "Say %r %d times, as you would to wake a device, with a pause of two seconds after each.", phrase, count
        )
        for utterance in utterances(blocks):
            voiced_s = STEP_S * (utterance.voiced[-1] + 1 - utterance.voiced[0])
            if not _MIN_S <= voiced_s <= _MAX_S:
                log.info("That was too %s to be the phrase; say it again.", "short" if voiced_s < _MIN_S else "long")
                continue
            print(save_numbered(utterance.samples, out, stem), flush=True)
            if (saved := saved + 1) == count:
                arguments = phrase, "--examples", str(out), "--out", f"{stem}.onnx"
                log.info("Next: wakeword train %s", shlex.join(arguments))
                return
    raise AuricleError(f"the input ended after {saved} of {count} recordings")
