"""Adding cases up: the scores, whose fault the mistakes are, and what to try next."""

import heapq
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from asr.evaluation.cases import Case, Fault
from asr.metrics import Scores, score
from asr.search import Search

WORST_CASES = 25
# Below this share of the mistakes, a wider beam cannot gain much.
_SEARCH_SHARE_WORTH_A_WIDER_BEAM = 0.2


@dataclass(frozen=True)
class Summary:
    model: str
    search: Search
    cases: list[Case]
    worst: list[Case]  # the only ones that keep their attention
    scores: Scores
    faults: Counter[Fault]

    @classmethod
    def of(cls, model: str, search: Search, evaluated: Iterable[Case]) -> Self:
        cases: list[Case] = []

        def wrong() -> Iterable[Case]:
            for case in evaluated:
                cases.append(replace(case, attention=()))
                if case.verdict:
                    yield case

        worst = heapq.nlargest(WORST_CASES, wrong(), key=lambda case: case.errors)
        scores = score([case.compared[0] for case in cases], [case.compared[1] for case in cases])
        return cls(model, search, cases, worst, scores, Counter(case.verdict.fault for case in cases if case.verdict))

    @property
    def advice(self) -> str:
        if not self.faults:
            return "Every output is right."
        if self.faults[Fault.SEARCH] >= _SEARCH_SHARE_WORTH_A_WIDER_BEAM * self.faults.total():
            wider = max(5, 2 * self.search.beam_size)
            return f"The search misses answers that the model prefers: try --beam-size {wider}."
        return (
            "The model prefers most of its mistakes, so a wider beam will gain little: "
            "check the worst cases' references, then try a larger model or more training on data like this."
        )

    def as_text(self) -> str:
        scores, bleu = self.scores, self.scores.bleu
        precisions = " / ".join(f"{precision:.1f}" for precision in bleu.precisions)
        lines = {
            "Examples": f"{len(self.cases)}, {scores.exact:.2%} exactly right",
            "WER": f"{scores.wer:.2%}",
            "CER": f"{scores.cer:.2%}",
            "BLEU": f"{bleu.score:.1f} (1- to 4-gram precision {precisions}, "
            f"brevity penalty {bleu.brevity_penalty:.3f})",
            "At fault": f"the search in {self.faults[Fault.SEARCH]}, the model in {self.faults[Fault.MODEL]} "
            f"(beam size {self.search.beam_size}, alpha {self.search.alpha:g})",
            "Next": self.advice,
        }
        return "\n".join(f"{label:<9} {value}" for label, value in lines.items())

    def as_json(self) -> dict[str, Any]:
        wrong = [
            {"source": case.source, "reference": case.reference, "hypothesis": case.hypothesis}
            | {"errors": case.errors, "fault": case.verdict.fault, **asdict(case.verdict)}
            for case in self.cases
            if case.verdict
        ]
        totals = {
            "model": self.model,
            **asdict(self.search),
            "examples": len(self.cases),
            **asdict(self.scores),
        }
        return totals | {
            "faults": {fault: self.faults[fault] for fault in Fault},
            "advice": self.advice,
            "wrong": wrong,
        }
