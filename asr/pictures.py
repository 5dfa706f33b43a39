"""Saving pictures. Drawing them needs matplotlib, from the `train` extra."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from asr.errors import AuricleError
from asr.files import atomic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FONTS = ("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "PingFang SC", "Microsoft YaHei")


def require_picture(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise AuricleError(f"{path}: --plot takes the name of a .png, .svg or .pdf file to write")


def save_picture(figure: "Figure", path: Path) -> None:
    """With whichever fonts this machine has for Chinese and Japanese."""
    from matplotlib.font_manager import fontManager
    from matplotlib.text import Text

    fonts = [name for name in _FONTS if name in fontManager.get_font_names()]
    for text in figure.findobj(Text):
        text.set_fontfamily(fonts)
    with atomic(path) as scratch, warnings.catch_warnings(action="ignore"):  # One warning for each missing glyph.
        figure.savefig(scratch, dpi=100)
