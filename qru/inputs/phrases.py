"""What a question's grammar says: the options that it offers, and the things that it presumes."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import takewhile

from qru.inputs.text import FUNCTION_WORDS, NUMBER_WORDS, question_key, tokenize

COLORS = (
    "red", "blue", "green", "yellow", "orange", "white", "black", "brown", "pink", "gray", "purple",
    "silver", "gold", "tan", "beige",
)  # fmt: skip
IS_THERE = (
    "is there {a name}", "is there {a name}", "are there any {names}", "are there {names}",
    "do you see {a name}", "can you see {a name}", "can you see any {names}",
)  # fmt: skip
LONGEST_OPTION = 3
_DEFINITE = frozenset(("the", "this", "that", "these", "those", "his", "her", "their", "its"))
_ARTICLES = frozenset(("a", "an", "the"))
# Function words that are options all the same, as in "on or off".
_OPPOSITES = frozenset(
    ("on", "off", "up", "down", "in", "out", "inside", "outside", "above", "below", "before",
     "after", "behind", "over", "under", "near", "more", "less")
)  # fmt: skip
_UNCOUNTED = frozenset(
    ("broccoli", "grass", "water", "snow", "sand", "food", "hair", "luggage", "furniture", "bread",
     "cheese", "meat", "trash", "graffiti", "smoke", "dirt", "wood", "rice", "fruit", "fur",
     "frosting", "icing", "sauce", "lettuce", "paper", "clothing", "soap", "ice", "wine", "hay")
)  # fmt: skip
_OPEN_ENDINGS = frozenset(
    ("not", "more", "less", "what", "so", "something", "anything", "other", "another")
)
_WHEN_OR_MEANS_EITHER = frozenset(("any", "either", "anyone", "anybody", "many"))
_COLOR_QUESTION = re.compile(r"what color (is|are) (the [\w' ]{1,30})")
_ASKING_FOR_A_NAME = frozenset(("what", "where", "who", "why", "when", "how"))


def has_plural_ending(name: str) -> bool:
    return name.endswith("s") and not name.endswith(("ss", "us"))


def with_article(name: str) -> str:
    article = "an" if re.match("(?!uni|ut|ur)[aeiou]", name) else "a"
    return name if name in _UNCOUNTED or has_plural_ending(name) else f"{article} {name}"


def asked_color(question: str) -> tuple[str, str] | None:
    """The verb and the subject of a question such as "what color are the shoes?"."""
    match = _COLOR_QUESTION.fullmatch(question_key(question))
    return (match[1], match[2]) if match else None


def offered_options(question: str, is_answer: Callable[[str], bool]) -> list[str]:
    """The alternatives of "a cat, a dog or a horse?". `is_answer` knows phrases like "hot dog"."""
    clauses = [words for part in re.split(r"[,;:?]", question) if (words := tokenize(part))]
    words = [word for clause in clauses for word in clause]
    if "or" not in words[1:-1] or _WHEN_OR_MEANS_EITHER.intersection(words):
        return []
    if words[0] in _ASKING_FOR_A_NAME and len(clauses) == 1 and len(words[: words.index("or")]) < 3:
        return []  # "what city or town is this"
    parts: list[list[str]] = []
    for clause in clauses:
        parts += [part.split() for part in re.split(r"\bor\b", " ".join(clause)) if part.strip()]
        if "or" in clause:
            break
    if len(parts) < 2:
        return []
    if pair := _contrasted_pair(*parts[-2:]):
        return pair
    if not (last := _leading_option(parts[-1], is_answer)) or last in _OPEN_ENDINGS:
        return []
    options = [last]
    for position in range(len(parts) - 2, -1, -1):
        part = parts[position]
        introduces = position == 0 and len(options) > 1
        if introduces and (part[0] in {*_ASKING_FOR_A_NAME, "which"} or len(parts[1]) > 3):
            break  # "which is bigger, the cat or the dog"
        options.insert(0, _trailing_option(part, parts[-1], is_answer))
        if len([word for word in part if word not in _ARTICLES]) > LONGEST_OPTION:
            break
    options = list(dict.fromkeys(filter(None, options)))
    return options if len(options) > 1 else []


def _contrasted_pair(before: Sequence[str], after: Sequence[str]) -> list[str]:
    """From "left handed or right handed", "up or down the hill" and "in front of or behind"."""
    first = before[-2] if before[-1] in ("of", "to") and len(before) > 1 else before[-1]
    if after[0] in _OPPOSITES and (first in _OPPOSITES or first != before[-1]):
        return [first, after[0]] if first != after[0] else []
    if before[-1] in after[1:3] and len(before) > 1:
        pair = [before[-2], after[after.index(before[-1], 1) - 1]]
        return pair if pair[0] != pair[1] and not _ARTICLES.intersection(pair) else []
    return []


def _leading_option(words: Sequence[str], is_answer: Callable[[str], bool]) -> str:
    if words[0] in _OPPOSITES and (len(words) == 1 or words[1] not in _DEFINITE | _ARTICLES):
        return words[0]
    start = next((at for at, word in enumerate(words) if word not in FUNCTION_WORDS), len(words))
    if start == len(words):
        return words[-1]
    rest = words[start : start + LONGEST_OPTION]
    for length in range(len(rest), 1, -1):
        if is_answer(phrase := " ".join(rest[:length])):
            return phrase
    goes_on = (word not in FUNCTION_WORDS and not word.endswith("ing") for word in rest[1:])
    content = [word for word in rest[: 1 + len(list(takewhile(bool, goes_on)))] if word != "one"]
    content = content or [rest[0]]
    # After an article the noun comes last; otherwise what follows is shared: "red or blue shirt".
    whole = start > 0 and words[start - 1] in _ARTICLES
    return " ".join(content) if whole else content[0]


def _trailing_option(
    words: Sequence[str], other: Sequence[str], is_answer: Callable[[str], bool]
) -> str:
    for length in range(min(LONGEST_OPTION, len(words)), 1, -1):
        if is_answer(phrase := " ".join(words[-length:])):
            return phrase
    content = list(takewhile(lambda word: word not in FUNCTION_WORDS, reversed(words)))[::-1]
    before = words[-len(content) - 1] if len(content) < len(words) else ""
    if content and before in _ARTICLES and other[0] in _ARTICLES:
        return " ".join(content[-LONGEST_OPTION:])
    return words[-1] if content or words[-1] in _OPPOSITES else ""


def presumed_things(words: Sequence[str], things: Container[str]) -> list[list[str]]:
    """For each phrase such as "the fire hydrant" or "his hat", the `things` that it names.

    Without a parser, "is the table wood" cannot be told from "the table cloth", so all are listed.
    """
    found = []
    for at, word in enumerate(words):
        if word in _DEFINITE or word == "'s":
            named = list(_things_in(words[at + 1 :], things))
            # In "is this pizza" and "are those birds", the noun is what is being asked.
            asked = at == 1 and word not in ("the", "his", "her", "their", "its")
            asked = asked and words[0] not in ("does", "do") and _is_one_phrase(words[2:], named)
            if named and not asked:
                found.append(named)
    return found


def as_statement(words: Sequence[str], answer: str) -> list[str]:
    """Unless the answer denies it, "how many dogs" or "what is on a dog" has "the dog"."""
    if list(words[:2]) == ["how", "many"] and answer != "0":
        return ["the", *words[2:]]
    granted = answer == "yes" or (answer not in ("no", "0") and "or" not in words)
    return ["the" if word in ("a", "an", "any") and granted else word for word in words]


def _is_one_phrase(words: Sequence[str], named: Sequence[str]) -> bool:
    phrase = list(takewhile(lambda word: word not in FUNCTION_WORDS, words))
    ends_in_thing = bool(named and phrase) and phrase[-1] == named[-1].split()[-1]
    return ends_in_thing and (len(phrase) == len(words) or words[len(phrase)] == "or")


def _things_in(words: Sequence[str], things: Container[str]) -> Iterator[str]:
    phrase = list(takewhile(lambda w: w not in FUNCTION_WORDS or w in NUMBER_WORDS, words))
    at, named = 0, False
    while at < len(phrase):
        word, pair = phrase[at], " ".join(phrase[at : at + 2])
        if " " in pair and pair in things:
            word, at = pair, at + 1
        elif word in COLORS and (named or at + 1 < len(phrase)):
            word = ""  # "the orange cat", "is the cat orange"
        if word in things:
            named = True
            yield word
        elif named:
            return  # a verb or an adjective has ended the phrase
        at += 1
