"""`wakeword evaluate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from asr.audio.files import find_audio
from asr.errors import AuricleError
from asr.pictures import require_picture
from asr.progress import track
from wakeword import evaluation
from wakeword.cli.options import WORD_HELP, VerifyOption
from wakeword.evidence import DEFAULT_SENSITIVITY
from wakeword.word import Word

_MAX_LISTED = 10


def evaluate(
    word: Annotated[str, Option(help=WORD_HELP)],
    positives: Annotated[Path, Option(help="Recordings that each say the word.")],
    negatives: Annotated[Path, Option(help="Recordings that never say it: hours, if you have them.")],
    plot: Annotated[Path | None, Option(help="Draw the curve to this .png, .svg or .pdf file.")] = None,
    verify: VerifyOption = True,
) -> None:
    """Count misses and false alarms on your own recordings, at each sensitivity.

    Example: wakeword evaluate --word alexa --positives said --negatives television --plot curve.png
    """
    if plot:
        require_picture(plot)
        import matplotlib  # noqa: F401  (missing, it should stop the work before it starts)
    found, said, unsaid = Word.find(word), find_audio(positives), find_audio(negatives)
    curve = evaluation.evaluate(found, track(said, "Positives"), track(unsaid, "Negatives"), verify=verify)
    if not curve.hours:
        raise AuricleError(f"{negatives}: its files hold no audio")

    print(f"{found.name}: {len(said)} positives, {60 * curve.hours:.1f} min of negatives\n")
    print("sensitivity  missed         false alarms  an hour")
    for sensitivity in (tenth / 10 for tenth in range(11)):
        missed, alarms = curve.missed(1 - sensitivity), curve.alarms(1 - sensitivity)
        print(f"{sensitivity:11.1f}  {missed:6d} {missed / len(said):6.1%}  {alarms:12d}  {alarms / curve.hours:7.2f}")
    threshold = 1 - DEFAULT_SENSITIVITY
    faults = {
        "Missed": [str(path) for path, score in zip(said, curve.positives, strict=True) if score < threshold],
        "False alarms": [
            f"{path} at {event.time_s:.1f} s"
            for path, events in zip(unsaid, curve.negatives, strict=True)
            for event in evaluation.firings(events, threshold)
        ],
    }
    for kind, places in faults.items():
        if places:
            more = [f"and {len(places) - _MAX_LISTED} more"] * (len(places) > _MAX_LISTED)
            print(f"\n{kind} at {DEFAULT_SENSITIVITY}:", *places[:_MAX_LISTED], *more, sep="\n  ")
    if plot:
        most = max(curve.alarms(0), 1)
        evaluation.plot({found.name: {"verified" if verify else "not verified": curve}}, plot, min(most, 100))
