"""`asr models`."""

import logging
from typing import Annotated

from typer import Argument, Context, Typer

from asr.cli.options import DeviceOption
from asr.models import store
from asr.models.checkpoint import MODEL_NAMES
from asr.recognizer.languages import AUTO, AUTO_MODELS
from asr.recognizer.recognizer import load
from asr.runtime import Device

_HUB_PREFIX = "openai/whisper-"
# What `asr` and `wakeword` use unless told otherwise.
_DEFAULTS = (AUTO, "tiny.en")

app = Typer()
log = logging.getLogger(__name__)


@app.callback(invoke_without_command=True)
def models(context: Context) -> None:
    """Fetch models ahead of time, list them and remove them.

    Example: asr models fetch small.en
    """
    if not context.invoked_subcommand:
        show()


@app.command("list")
def show() -> None:
    """List the models that are ready to run without a network.

    Example: asr models list
    """
    rows = [
        (_name(each), each.precision, "CTC" if each.has_head else "-", _megabytes(each), each.digest)
        for each in sorted(store.cached(), key=_name)
    ]
    if rows:
        rows.insert(0, ("MODEL", "NUMBERS", "HEAD", "SIZE", "DIGEST"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
    log.info("The cache is %s%s", store.cache_folder(), "" if rows else "; it is empty")
    log.info("`asr models fetch` takes %s, a hub name or a folder.", ", ".join((AUTO, *MODEL_NAMES)))


@app.command()
def fetch(
    names: Annotated[list[str] | None, Argument(help="By default, all that asr and wakeword use by default.")] = None,
    device: DeviceOption = Device.AUTO,
) -> None:
    """Download and convert models now, so that they run later without a network.

    Example: asr models fetch auto small.en
    """
    for name in names or _DEFAULTS:
        load(name, device=device)
        print(f"{name} is ready")


@app.command(no_args_is_help=True)
def remove(names: Annotated[list[str], Argument(help="Names or digests, as `asr models` lists them.")]) -> None:
    """Delete converted models from the cache. A folder of your own is never touched.

    Example: asr models remove small.en
    """
    for name in (part for each in names for part in (AUTO_MODELS if each == AUTO else [each])):
        removed = store.remove(name)
        for each in removed:
            print(f"removed {_name(each)} ({each.precision}, {_megabytes(each)})")
        if (source := removed[0].source).startswith(_HUB_PREFIX):
            log.info("Other programs may share its download; `hf cache rm model/%s` deletes that too.", source)


def _name(model: store.Cached) -> str:
    return model.source.removeprefix(_HUB_PREFIX)


def _megabytes(model: store.Cached) -> str:
    return f"{model.size_bytes / 1e6:.0f} MB"
