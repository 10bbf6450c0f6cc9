"""Selects the answers to show for a pair, and the passages in them that match."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby

from missingkit.course.similarity.answers import Answer, AnswerKey
from missingkit.course.similarity.ranking import MIN_SCORE, Comparison, Pair

KIND_LABELS = {"code": "code structure", "mistake": "same mistake", "text": "wording"}

type Segment = tuple[str, bool]  # some text, and whether the other answer matches it


@dataclass(frozen=True)
class Evidence:
    """Two answers to one question."""

    title: str
    score: float
    labels: list[str]
    hints: tuple[str, ...]  # those that both answers received
    is_code: bool
    sides: tuple[list[Segment], list[Segment]]


def collect_evidence(
    comparison: Comparison, pair: Pair, titles: Mapping[AnswerKey, str]
) -> list[Evidence]:
    """Return the answers that add at least `MIN_SCORE` to the pair's score, highest first."""
    evidence = []
    for key, scores in comparison.score_answers(pair).items():
        if (score := sum(scores.values())) < MIN_SCORE:
            continue
        first, second = (comparison.answers[index][key] for index in (pair.first, pair.second))
        labels = [KIND_LABELS[kind] for kind in scores]
        hints = first.hints if "mistake" in scores else ()
        sides = _split_segments(first, second, scores), _split_segments(second, first, scores)
        title = titles.get(key, key[1])
        evidence.append(Evidence(title, score, labels, hints, first.is_code, sides))
    return sorted(evidence, key=lambda each: -each.score)


def _split_segments(answer: Answer, other: Answer, kinds: Iterable[str]) -> list[Segment]:
    is_shared = [False] * len(answer.source)
    for kind in kinds:
        for gram in answer.features[kind].keys() & other.features[kind].keys():
            for start, end in answer.features[kind][gram]:
                is_shared[start:end] = [True] * (end - start)
    runs = groupby(zip(answer.source, is_shared, strict=True), key=lambda item: item[1])
    return [("".join(character for character, _ in run), shared) for shared, run in runs]
