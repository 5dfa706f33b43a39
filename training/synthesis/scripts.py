"""What the voices say besides the wake word: near misses, and strings of other words."""

from collections.abc import Iterable, Iterator
from functools import cache

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from wakeword.phonetics.dictionary import dictionary
from wakeword.phonetics.phonemes import VOWELS, Pronunciation, to_classes, unstressed
from wakeword.phonetics.phrase import Phrase

_NEIGHBOURS = 60
# One phoneme away is within what accents do to the word itself, so it must not be taught as wrong.
_MIN_DISTANCE = 2
_COMMON_WORDS = (  # noqa: SIM905
    "a about after again all and are at back be because but by call can come could day did do down for from get "
    "go good had have he hello her here hey how i if in is it just know let light like little look make me more "
    "music my next no not now of off okay on one open or our out people play please really right said say see "
    "set she so some stop tell thanks that the them then there they think this time to today turn two up very "
    "want was we well what when where which who will with would yes you your"
).split()


def sound_alikes(phrase: Phrase, random: np.random.Generator) -> Iterator[Phrase]:
    """Endless near misses: words that sound similar, and the phrase's start or end without the rest."""
    kinds = [_distinct(kind, phrase) for kind in (_neighbours(phrase), _fragments(phrase))]
    kinds.append(_distinct(_spliced(phrase, kinds[1], random), phrase))
    kinds = [kind for kind in kinds if kind]
    while True:
        for kind in kinds:
            yield kind[int(len(kind) * random.random() ** 2)]  # The closest come first, and most often.


def mistaken_for(phrase: Phrase, random: np.random.Generator) -> Phrase:
    """A phrase that must not fire when this one is said: one that sounds similar, or one of which this is half."""
    extra = _word(vocabulary()[random.integers(len(vocabulary()))])
    similar = [each for each in _neighbours(phrase) if _differs(_key(phrase.phonemes), _key(each.phonemes))]
    if similar and random.random() < 0.7:
        return similar[int(len(similar) * random.random() ** 2)]
    return _join(phrase, extra) if random.random() < 0.5 else _join(_word("okay"), phrase)


@cache
def vocabulary() -> list[str]:
    return list(_sounds())


def other_speech(phrase: Phrase, random: np.random.Generator) -> Iterator[Phrase]:
    """Endless strings of common and rare words, none of which says the phrase."""
    while True:
        lists = [_COMMON_WORDS if random.random() < 0.6 else vocabulary() for _ in range(random.integers(1, 10))]
        yield from _distinct([Phrase.parse(" ".join(words[random.integers(len(words))] for words in lists))], phrase)


def _key(pronunciation: Pronunciation) -> str:
    """A letter for each phoneme, as edit distances want."""
    return "".join(map(chr, to_classes(pronunciation)))


@cache
def _sounds() -> dict[str, str]:
    return {word: _key(said[0]) for word, said in dictionary().items() if word.isalpha()}


def _distinct(candidates: Iterable[Phrase], phrase: Phrase) -> list[Phrase]:
    """Those that have a vowel, and neither contain the phrase nor could pass for it."""
    target = _key(phrase.phonemes)
    return [
        each
        for each in candidates
        if any(unstressed(phoneme) in VOWELS for phoneme in each.phonemes) and _differs(_key(each.phonemes), target)
    ]


def _nearest(pronunciation: Pronunciation) -> list[str]:
    sound = _key(pronunciation)
    found = process.extract(sound, _sounds(), scorer=Levenshtein.normalized_distance, limit=50 * _NEIGHBOURS)
    return [word for other, _, word in found if _differs(other, sound)][:_NEIGHBOURS]


def _differs(sound: str, target: str) -> bool:
    return target not in sound and Levenshtein.distance(sound, target) >= _MIN_DISTANCE


def _neighbours(phrase: Phrase) -> Iterator[Phrase]:
    """Dictionary words like the whole phrase, and the phrase with one word swapped for one like it."""
    swaps = [[*map(_word, _nearest(phrase.phonemes))]]
    for at, said in enumerate(phrase.pronunciations if len(phrase.words) > 1 else ()):
        swaps.append([_join(_part(phrase, 0, at), _word(near), _part(phrase, at + 1)) for near in _nearest(said)])
    return (swap for equally_near in zip(*swaps, strict=False) for swap in equally_near)


def _fragments(phrase: Phrase) -> Iterator[Phrase]:
    for cut in range(1, len(phrase.words)):
        yield from (_part(phrase, 0, cut), _part(phrase, cut))
    for dropped in range(_MIN_DISTANCE, len(phrase.phonemes) - 1):
        for kept in (phrase.phonemes[:-dropped], phrase.phonemes[dropped:]):
            yield Phrase((f"/{' '.join(kept)}/",), (kept,))


def _spliced(phrase: Phrase, fragments: list[Phrase], random: np.random.Generator) -> Iterator[Phrase]:
    """A fragment run into a common word, as "a lecture" is."""
    for fragment in fragments:
        starts_phrase = phrase.phonemes[: len(fragment.phonemes)] == fragment.phonemes
        for word in map(_word, random.choice(_COMMON_WORDS, 12).tolist()):
            yield _join(fragment, word) if starts_phrase else _join(word, fragment)


def _word(word: str) -> Phrase:
    return Phrase((word,), (dictionary()[word][0],))


def _part(phrase: Phrase, start: int, end: int | None = None) -> Phrase:
    return Phrase(phrase.words[start:end], phrase.pronunciations[start:end])


def _join(*parts: Phrase) -> Phrase:
    return Phrase(sum((part.words for part in parts), ()), sum((part.pronunciations for part in parts), ()))
