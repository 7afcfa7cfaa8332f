"""A query's text as weighted terms."""

import difflib
import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real

LONGEST_QUERY = 2000  # characters
LARGEST_WEIGHT = 1e6

_TOKEN = re.compile(
    r"""(?P<minus>-?) (?: ["“](?P<phrase>[^"”]*)["”] | (?P<word>[^\s^]+) )
    (?:\^(?P<weight>\S*))?""",
    re.VERBOSE,
)

_NEGATIONS = {"no", "not", "without"}
_FUNCTION_WORDS = frozenset(
    ("a", "an", "the", "and", "or", "but", "of", "in", "on", "at", "to", "by", "with", "is", "are")
)

type Query = str | Mapping[str, float]


@dataclass(frozen=True)
class QueryTerm:
    """Some words of a query, and the concept that they name, if any."""

    words: str
    weight: float
    concept: str | None
    is_loose: bool = False  # several words without quotes, which need not be said in this order

    def spoken(self) -> list[str]:
        """What to look for in subtitles."""
        words = [word for word in self.words.split() if not _is_function_word(word)]
        return words if self.is_loose and words else [self.words]


def _is_function_word(text: str) -> bool:
    return _FUNCTION_WORDS.issuperset(_words(text))


def _words(text: str) -> tuple[str, ...]:
    folded = unicodedata.normalize("NFKC", text).casefold()
    return tuple("".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in folded).split())


class Vocabulary:
    """Concept names, found whatever their letter case and punctuation, and in the plural."""

    def __init__(self, concepts: Sequence[str]) -> None:
        self._exact = set(concepts)
        self._by_words: dict[tuple[str, ...], list[str]] = {}
        for name in concepts:
            self._by_words.setdefault(_words(name), []).append(name)
        self._longest = max(map(len, self._by_words), default=1)

    def find(self, text: str) -> str | None:
        if text in self._exact:
            return text
        if not (words := _words(text)):
            return None
        last = words[-1]
        singulars = last.removesuffix("s"), re.sub("(?<=[sxzho])es$", "", last)
        for form in (last, *singulars, re.sub("ies$", "y", last)):
            if found := self._by_words.get((*words[:-1], form)):
                return found[0] if len(found) == 1 else None
        return None

    def near(self, text: str) -> list[str]:
        """A few names that hold these words, or are spelt much like them."""
        wanted = " ".join(_words(text))
        names = {" ".join(words): found for words, found in self._by_words.items()}
        holding = sorted((name for name in names if f" {wanted} " in f" {name} "), key=len)
        alike = difflib.get_close_matches(wanted, names, cutoff=0.7)
        return [name for key in dict.fromkeys(holding + alike) for name in names[key]][:3]

    def terms(self, query: Query, *, phrases: bool) -> list[QueryTerm]:
        """With `phrases`, plain words in a row are one term, unless they all name concepts."""
        if not isinstance(query, str):
            if not hasattr(query, "items"):
                raise ValueError(
                    f"a query is text, or a mapping of words to weights, and not {query!r:.60}; "
                    "part several terms with commas"
                )
            return [QueryTerm(text, _weight(text, w), self.find(text)) for text, w in query.items()]
        if len(query) > LONGEST_QUERY:
            raise ValueError(f"the query has {len(query):,} characters; keep to {LONGEST_QUERY:,}")
        terms: list[QueryTerm] = []
        plain: list[QueryTerm] = []
        sign = 1

        def end_phrase() -> None:
            nonlocal sign
            terms.extend(_joined(plain, sign, phrases))
            plain.clear()
            sign = 1

        tokens = list(_TOKEN.finditer(query))
        while tokens:
            run = self._naming_run(tokens)
            del tokens[: len(run)]
            text = " ".join(token["phrase"] or token["word"] or "" for token in run)
            weight = _weight(text, run[-1]["weight"] or 1.0) * (-1 if run[0]["minus"] else 1)
            concept, is_last = self.find(text), text.endswith((",", ";"))
            is_plain = run[0]["word"] and not run[0]["minus"] and run[-1]["weight"] is None
            term = QueryTerm(text.rstrip(",;"), weight, concept)
            if is_plain and tokens and concept is None and text.casefold() in _NEGATIONS:
                while plain and _is_function_word(plain[-1].words):  # "a street with no cars"
                    plain.pop()
                end_phrase()
                sign = -1
            elif concept or _words(text):
                if plain and not is_plain:
                    end_phrase()
                plain.append(term)
                is_last |= not is_plain
            if is_last:
                end_phrase()
        end_phrase()
        return terms

    def _naming_run(self, tokens: list[re.Match[str]]) -> list[re.Match[str]]:
        """The most leading words that name one concept, such as `traffic light`; else the first."""
        for length in range(min(self._longest, len(tokens)), 1, -1):
            run = tokens[:length]
            words = [token["word"] or "" for token in run]
            is_split = any(t["minus"] for t in run[1:]) or any(t["weight"] for t in run[:-1])
            is_split |= any(word.endswith((",", ";")) for word in words[:-1])
            if all(words) and not is_split and self.find(" ".join(words)):
                return run
        return tokens[:1]


def _joined(run: list[QueryTerm], sign: int, phrases: bool) -> list[QueryTerm]:
    """The terms of some adjacent words. A `sign` of -1 negates the phrase, or the first word."""
    if phrases and len(run) > 1 and not all(term.concept for term in run):
        return [QueryTerm(" ".join(term.words for term in run), float(sign), None, is_loose=True)]
    while sign < 0 and len(run) > 1 and not run[0].concept and _is_function_word(run[0].words):
        run = run[1:]  # "without a car"
    return [replace(term, weight=sign * term.weight) for term in run[:1]] + run[1:]


def _weight(text: str, given: str | float) -> float:
    try:
        weight = float(given) if isinstance(given, str | Real) else math.nan
    except ValueError:
        weight = math.nan
    if not abs(weight) <= LARGEST_WEIGHT:
        raise ValueError(f"the weight of {text!r} is {given!r}; give a number, as in car^2")
    return weight
