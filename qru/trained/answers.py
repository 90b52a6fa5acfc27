"""Reads answers off a network's output. "A or B?" is answered with one of its options."""

from collections.abc import Sequence

import torch
from torch import Tensor

from qru.inputs.phrases import offered_options
from qru.inputs.text import answer_key, tokenize
from qru.networks.base import Output
from qru.networks.heads import Ranked
from qru.trained.checkpoint import Checkpoint

MATCH_SHARPNESS = 1.5  # turns a word's match, in standard deviations, into a logit
UNKNOWN_MATCH = 1.0  # between a word for what is absent, about 0, and for what is there, over 2


class Answers:
    def __init__(self, checkpoint: Checkpoint, output: Output, questions: Sequence[str]) -> None:
        self._head, self._vocabulary, self._output = checkpoint.head, checkpoint.vocabulary, output
        chooses = getattr(checkpoint.network.settings, "choose_options", False)
        self._choices = {
            row: self._rank(row, question, options)
            for row, question in enumerate(questions)
            if chooses and (options := offered_options(question, self._head.can_say))
        }

    @torch.no_grad()
    def best(self, count: int) -> list[Ranked]:
        """For each question, up to `count` answers with their probabilities, best first."""
        free = self._head.best(self._output, count)
        return [self._choices.get(row, ranked)[:count] for row, ranked in enumerate(free)]

    @torch.no_grad()
    def chances(self, questions: Sequence[int], answers: Sequence[str]) -> Tensor:
        """Each answer's probability, for the question at the same place in `questions`."""
        chances = self._head.chances(self._output, questions, answers)
        for at, (row, answer) in enumerate(zip(questions, answers, strict=True)):
            if row in self._choices:
                offered = {answer_key(option): chance for option, chance in self._choices[row]}
                chances[at] = offered.get(answer_key(answer), 0)
        return chances

    @torch.no_grad()
    def _rank(self, row: int, question: str, options: list[str]) -> Ranked:
        output = self._output
        if all(map(self._head.can_say, options)) or not output.matches.numel():
            logits = (self._head.chances(output, [row] * len(options), options) + 1e-30).log()
        else:
            # The answer list has no opinion, but the words still match the attended regions.
            seen = (output.matches[row] @ output.attention[row].mean(0)).tolist()
            words = tokenize(question)
            match = dict(zip(words, seen, strict=False))
            match |= dict.fromkeys(self._vocabulary.unknown(words), UNKNOWN_MATCH)
            fits = [[match.get(word, 0.0) for word in option.split()] for option in options]
            logits = MATCH_SHARPNESS * torch.tensor([sum(fit) / len(fit) for fit in fits])
        ranked = zip(options, logits.softmax(0).tolist(), strict=True)
        return sorted(ranked, key=lambda pair: -pair[1])
