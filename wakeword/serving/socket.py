"""The WebSocket route on which the page listens for a word that its user types."""

from collections.abc import Mapping
from functools import lru_cache

from asr.errors import AuricleError
from asr.serving.web.sockets import ListenerMaker, number
from wakeword import Detector, Settings, Word

_MAX_PHRASE_CHARACTERS = 80
# In no dictionary, so that listening for it loads the pronunciation model as well as the verifier.
_WARM_UP_PHRASE = "hey zorbatrix"

_typed = lru_cache(maxsize=32)(Word.typed)


def typed_word_listeners() -> dict[str, ListenerMaker]:
    """The routes for the web app. Every model that they need is loaded now."""
    _detector({"word": _WARM_UP_PHRASE})
    return {"/v1/wake": _detector}


def _detector(query: Mapping[str, str]) -> Detector:
    phrase = query.get("word", "")
    if not 0 < len(phrase) <= _MAX_PHRASE_CHARACTERS:
        raise AuricleError(f"word must be a phrase of at most {_MAX_PHRASE_CHARACTERS} characters")
    return Detector([_typed(phrase)], Settings(number(query, "sensitivity", Settings.sensitivity)))
