"""What the page, the figures and the command line point out about a result, in the same words."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from qru.inputs.text import FUNCTION_WORDS, tokenize
from qru.results import Neighbour, Result

NEAR_SIMILARITY = 0.6  # under this, the nearest is off the topic for six questions in seven
NOTHING_NEAR = "Nothing in the bank is near"
WORDS_IN_A_HEADING = 3
# These frame a question, and say nothing about its photo.
FILLER_WORDS = frozenset(
    "picture pictures pictured photo photos photograph photographed image images scene shot view "  # noqa: SIM905
    "show shows shown showing visible see seen appear appears seem seems look looks depicted "
    "displayed present located kind kinds type types sort thing things object objects item items "
    "one ones something anything someone anyone other another also just only still else such "
    "tell name called say please like likely probably currently now close nearby front beneath "
    "underneath among within atop upon toward towards theirs hers itself us".split()
)
_IRREGULAR_PLURALS = {
    "person": "people", "child": "children", "foot": "feet", "tooth": "teeth", "mouse": "mice",
    "goose": "geese", "ox": "oxen", "cactus": "cacti",
}  # fmt: skip
_PLURAL_ENDINGS = [
    (re.compile(singular), plural)
    for singular, plural in [
        ("$", "s"), ("(s|x|z|ch|sh|o)$", r"\1es"), ("y$", "ies"), ("fe?$", "ves"), ("man$", "men"),
    ]
]  # fmt: skip
_WORD_AS_TYPED = re.compile(r"([^\W_]+(?:['\u2019][^\W_]+)*)")


def is_content_word(word: str) -> bool:
    return word not in FUNCTION_WORDS and word not in FILLER_WORDS


def _plurals(word: str) -> set[str]:
    regular = {ending.sub(plural, word) for ending, plural in _PLURAL_ENDINGS}
    return regular | {word, _IRREGULAR_PLURALS.get(word, word)}


def _same_word(word: str, among: Iterable[str]) -> str | None:
    """The first of `among` that is `word`, its plural or its singular."""
    plurals = _plurals(word)
    for other in among:
        if other in plurals or (other[0] == word[0] and word in _plurals(other)):
            return other
    return None


def _new_words(text: str, known: Sequence[str]) -> list[str]:
    content = filter(is_content_word, tokenize(text))
    return [word for word in content if not _same_word(word, known)]


def marked_words(result: Result, stage: int, neighbour: Neighbour) -> list[tuple[str, bool]]:
    """The neighbour's text in pieces; true for a content word that the question lacks.

    Where nothing is near, nothing is marked: unrelated questions differ in every word.
    """
    known, near = tokenize(result.question), not nothing_near(result, stage)
    pieces = filter(None, _WORD_AS_TYPED.split(neighbour.question))
    return [(piece, near and bool(_new_words(piece, known))) for piece in pieces]


def what_entered(result: Result, stage: int) -> list[str]:
    """Content words that neither the question nor an earlier stage has, commonest first."""
    earlier = [neighbour.question for column in result.neighbours[:stage] for neighbour in column]
    known = list(dict.fromkeys(w for text in (result.question, *earlier) for w in tokenize(text)))
    spellings: list[str] = []
    counts: Counter[str] = Counter()
    for neighbour in result.neighbours[stage]:
        words = _new_words(neighbour.question, known)
        spellings += words
        counts.update(dict.fromkeys((_same_word(word, spellings) or word for word in words), 1))
    return [word for word, _ in counts.most_common(WORDS_IN_A_HEADING)]


def nothing_near(result: Result, stage: int) -> bool:
    """False without neighbours, since then no bank was searched."""
    column = result.neighbours[stage]
    return bool(column) and max(neighbour.similarity for neighbour in column) < NEAR_SIMILARITY


def stage_note(result: Result, stage: int) -> str:
    """What to say above a stage's neighbours, such as "+ birds, grass"; or ""."""
    if nothing_near(result, stage):
        return NOTHING_NEAR
    entered = what_entered(result, stage) if stage else []
    return f"+ {', '.join(entered)}" if entered else ""


def neighbour_origin(results: Iterable[Result]) -> str:
    """What to call these results' neighbours: "generated questions", or the like."""
    kinds = {n.generated for result in results for column in result.neighbours for n in column}
    if kinds == {True, False}:
        return "training questions (some generated)"
    return "generated questions" if True in kinds else "training questions"


def not_seen_notice(result: Result) -> str:
    """Such as "No dog found"; or ""."""
    return f"No {_listed(result.not_seen, 'or')} found" if result.not_seen else ""


def unknown_note(result: Result) -> str:
    unknown = ", ".join(result.unknown_words)
    return f"Words the model does not know: {unknown}" if unknown else ""


def choices_note(choices: Sequence[str]) -> str:
    return f"Multiple choice: the best of this row's {len(choices)} options" if choices else ""


def edit_note(result: Result) -> str:
    """How the regions were chosen by hand, such as "Edited: region 3 removed"; or ""."""
    scene = result.scene
    edits = "; ".join(
        f"{_regions(numbers)} {verb}"
        for numbers, verb in ((scene.removed, "removed"), (scene.added, "added"))
        if numbers
    )
    if scene.proposals == "edge-boxes":
        return f"Edge Boxes, edited: {edits}" if edits else "Regions from Edge Boxes"
    return f"Edited: {edits}" if edits else ""


def _regions(numbers: Sequence[int]) -> str:
    if len(numbers) > 4:
        return f"{len(numbers)} regions"
    return f"region{'s' * (len(numbers) > 1)} {_listed([str(n) for n in numbers], 'and')}"


def _listed(items: Sequence[str], conjunction: str) -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
