"""`wakeword evaluate`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from asr.audio.files import find_audio
from asr.cli.faults import Faults
from asr.errors import AuricleError
from asr.pictures import require_picture
from asr.progress import track
from wakeword import Detector, Settings, Word, evaluation
from wakeword.cli.options import WORD_HELP, VerifyOption
from wakeword.evaluation import Curve, Trial

_MAX_LISTED = 10


def evaluate(
    word: Annotated[str, Option(help=WORD_HELP)],
    positives: Annotated[Path, Option(help="A folder of recordings that each say the word.")],
    negatives: Annotated[Path, Option(help="A folder of recordings that never say it: hours, if you can.")],
    plot: Annotated[Path | None, Option(help="Draw the curve to this .png, .svg or .pdf file.")] = None,
    verify: VerifyOption = True,
) -> None:
    """Count misses and false alarms on your own recordings, at each sensitivity.

    Example: wakeword evaluate --word alexa --positives said --negatives television --plot curve.png
    """
    if plot:
        require_picture(plot)
        import matplotlib  # noqa: F401  (missing, it should stop the work before it starts)
    found, faults, paths = Word.find(word), Faults(), {each: find_audio(each) for each in (positives, negatives)}
    Detector([found], Settings(verify=verify))  # A verifier that cannot be loaded is no one file's fault.

    def trials(folder: Path) -> list[Trial]:
        jobs = [partial(evaluation.try_on, found, path, verify=verify) for path in paths[folder]]
        if not (tried := list(faults.surviving(track(jobs, folder.name)))):
            raise AuricleError(f"{folder}: none of its files can be read")
        return tried

    said, unsaid = trials(positives), trials(negatives)
    hours = sum(each.hours for each in unsaid)
    curve = Curve([each.best_score for each in said], [each.events for each in unsaid], hours)
    print(f"{found.name}: {len(said)} positives, {60 * hours:.1f} min of negatives\n")
    _print_curve(curve)
    _print_mistakes(said, unsaid)
    if plot:
        most = max(curve.alarms(0), 1)
        evaluation.plot({found.name: {"verified" if verify else "not verified": curve}}, plot, min(most, 100))
    faults.exit_if_any()


def _print_curve(curve: Curve) -> None:
    print("sensitivity  missed         false alarms  an hour")
    for sensitivity in (tenth / 10 for tenth in range(11)):
        missed, alarms = curve.missed(1 - sensitivity), curve.alarms(1 - sensitivity)
        share = missed / len(curve.positives)
        print(f"{sensitivity:11.1f}  {missed:6d} {share:6.1%}  {alarms:12d}  {alarms / curve.hours:7.2f}")


def _print_mistakes(said: list[Trial], unsaid: list[Trial]) -> None:
    threshold = 1 - Settings.sensitivity
    mistakes = {
        "Missed": [str(each.path) for each in said if each.best_score < threshold],
        "False alarms": [
            f"{each.path} at {event.time_s:.1f} s"
            for each in unsaid
            for event in evaluation.firings(each.events, threshold)
        ],
    }
    for kind, places in mistakes.items():
        if places:
            more = [f"and {len(places) - _MAX_LISTED} more"] * (len(places) > _MAX_LISTED)
            print(f"\n{kind} at {Settings.sensitivity}:", *places[:_MAX_LISTED], *more, sep="\n  ")
