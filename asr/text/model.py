"""Running a trained text-to-text model: a folder of encoder.onnx, decoder.onnx and seq2seq.json."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np

from asr.errors import AuricleError
from asr.files import require_readable
from asr.runtime import Graph
from asr.search import GREEDY, Indices, Search, Step
from asr.text.symbols import END, PAD, UNKNOWN, Alphabet, Unit

FORMAT_VERSION = 1
DESCRIPTION_FILE = "seq2seq.json"
MAX_SYMBOLS = 1000

SHIPPED = {name: Path(__file__).parent / "models" / name for name in ("pronunciation", "dates")}


@dataclass(frozen=True)
class Description:
    source: Alphabet
    target: Alphabet
    longest_target: int

    def save(self, folder: Path) -> None:
        (folder / DESCRIPTION_FILE).write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(self)}))

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / DESCRIPTION_FILE
        try:
            saved = json.loads(path.read_bytes())
            require_readable(saved["format_version"], FORMAT_VERSION, path)
            sides = (
                Alphabet(Unit(saved[side]["unit"]), tuple(saved[side]["symbols"])) for side in ("source", "target")
            )
            return cls(next(sides), next(sides), int(saved["longest_target"]))
        except (ValueError, LookupError, TypeError) as error:
            raise AuricleError(f"{path}: damaged ({error!r})") from error


@dataclass(frozen=True)
class Guess:
    text: str
    probability: float


class TextModel:
    def __init__(self, folder: Path) -> None:
        self.description = Description.load(folder)
        self._encoder, self._decoder = Graph(folder / "encoder.onnx"), Graph(folder / "decoder.onnx")

    @classmethod
    def find(cls, name: str) -> Self | None:
        """A shipped model by name or a trained one by folder; None if it is neither."""
        folder = SHIPPED.get(name, Path(name))
        return cls(folder) if (folder / DESCRIPTION_FILE).is_file() else None

    def guess(self, text: str, search: Search = GREEDY) -> list[Guess]:
        """The n-best list, best first."""
        found = search.run(self.decoder(text))
        return [Guess(self.description.target.decode(each.tokens), float(np.exp(each.log_prob))) for each in found]

    def decoder(self, text: str) -> "TextDecoder":
        symbols = self.description.source.encode(self.description.source.familiar(text))
        if len(symbols) > MAX_SYMBOLS:
            raise AuricleError(f"{text[:30]!r}... is over the limit of {MAX_SYMBOLS} symbols")
        source = self._encoder.run({"symbols": np.array([[*symbols, END]])})
        return TextDecoder(self._decoder, source, 2 * self.description.longest_target)


class TextDecoder:
    """An `asr.search.Decoder` for one source text."""

    end = END

    def __init__(self, graph: Graph, source: dict[str, np.ndarray], max_tokens: int) -> None:
        self._graph = graph
        self._first_state = self._state = source.pop("first_state")
        self._source = source
        self.max_tokens = max_tokens

    def start(self) -> Step:
        self._state = self._first_state
        return self.advance(np.array([0]), np.array([END]))

    def advance(self, parents: Indices, tokens: Indices) -> Step:
        outputs = self._graph.run({"previous": tokens, "state": self._state[parents], **self._source})
        self._state = outputs["next_state"]
        outputs["log_probs"][:, [PAD, UNKNOWN]] = -np.inf
        return Step(outputs["log_probs"], outputs["attention"])
