"""Files that earlier releases wrote, which every later one must open. Never regenerate them; add to them."""

from functools import cache
from pathlib import Path

from training.speech.folder import export_folder

STORED = Path(__file__).with_name("stored")
# Every name and shape of a model trained from scratch. To keep it small, its weights are views of one noise.
RECOGNIZER = STORED / "recognizer-v1.pt"


@cache
def stored_model(session_folder):
    """Exported once for all the tests, which pass `tmp_path_factory.getbasetemp()`."""
    folder = session_folder / "stored-model"
    export_folder(RECOGNIZER, folder, blend=1)
    return folder
