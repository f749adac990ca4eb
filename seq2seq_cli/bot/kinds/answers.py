"""A question bot: every reply is a taught answer, word for word."""

import random
from collections.abc import Iterator, Sequence
from itertools import batched, chain, islice
from typing import NamedTuple

import numpy as np

from seq2seq_cli.bot.kinds.responder import MOST_VARIANTS, Proposal, Responder
from seq2seq_cli.bot.memory import Match
from seq2seq_cli.bot.model import Turns
from seq2seq_cli.bot.topics import answers_in
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.settings.schema import Strategy
from seq2seq_cli.text.normalize import numbers, terms, word_f1
from seq2seq_cli.text.special import START
from seq2seq_cli.text.word_index import MOST_CHARACTERS

_PROMPTS_AT_ONCE = 64  # each has a probability for every answer
_STEEPNESS = 4  # of confidence: twice the evidence that is enough gives 94%, and half of it 6%
_WITH_ANOTHER_NUMBER = 0.3  # the most confidence in a twin whose number is not the prompt's
_ANY_NUMBER = 3  # an answer that was taught with this many different numbers suits any


class _Choice(NamedTuple):
    answers: list[str]  # variants of one answer
    question: str
    score: float
    confidence: float
    is_taught: bool = False

    def proposal(self, answer: str) -> Proposal:
        return Proposal(
            answer, self.score, self.confidence, (), self.question, self.is_taught, "recalled"
        )


class AnswersResponder(Responder):
    """The memory's scores, joined by the decoder's where those have earned a weight."""

    usual_strategy: Strategy = "beam"
    suggestions = 3

    def propose(self, conversations: Sequence[Turns], count: int) -> list[list[Proposal]]:
        contexts = [self.model.context(turns) for turns in conversations]
        return [
            [self._proposal(choice, context) for choice in islice(choices, count)]
            for context, choices in zip(contexts, self._choices(contexts), strict=True)
        ]

    def explore(self, turns: Turns, count: int) -> list[Proposal]:
        [choices] = self._choices([self.model.context(turns)])
        return [choice.proposal(answer) for choice in choices for answer in choice.answers]

    def is_cut(self, turns: Turns) -> bool:
        return len(turns[-1]) > MOST_CHARACTERS

    def votes(self, contexts: Sequence[Turns], found: Sequence[list[Match]]) -> list[list[float]]:
        """The decoder's probability for each match. Each answer is one of its tokens."""
        tokens, topics = self.model.tokenizer.vocabulary.whole_replies, self.model.memory.topics
        lots = batched(self.model.prompt_ids(contexts), _PROMPTS_AT_ONCE, strict=False)
        steps = (self.model.engine.start(lot).step(np.full(len(lot), START)) for lot in lots)
        rows = chain.from_iterable(np.exp(log_probs) for log_probs, _ in steps)
        votes = []
        for chances, matches in zip(rows, found, strict=True):
            ids = [[tokens[a] for a in topics.answers[m.topic] if a in tokens] for m in matches]
            # It may not outvote an answer that was taught after it was trained.
            votes.append([sum(map(chances.item, own)) if ids[0] else 0.0 for own in ids])
        return votes

    def _choices(self, contexts: Sequence[Turns]) -> Iterator[Iterator[_Choice]]:
        found = self.model.memory.search([turns[-1][-MOST_CHARACTERS:] for turns in contexts])
        if weight := self.model.checkpoint.learnt.network_weight:
            votes = self.votes(contexts, found)
            found = [with_votes(*both, weight) for both in zip(found, votes, strict=True)]
        return map(self._in_order, contexts, found, strict=True)

    def _in_order(self, context: Turns, matches: list[Match]) -> Iterator[_Choice]:
        topics = self.model.memory.topics
        choices = _by_numbers(context[-1], [self._choice(match) for match in matches])
        if taught := topics.rows_like(context[-1]):
            pairs = _closest_in_context(topics.pairs_at[taught[0]], context)
            sure = 1 / max(1, len(topics.rivals(pairs)))
            choices.insert(
                0, _Choice(answers_in(pairs), pairs[0].prompt, 1.0, sure, is_taught=True)
            )
        else:
            pairs = topics.pairs_at[topics.rows[choices[0].question]]
            best, fitting = choices[0], _closest_in_context(pairs, context)
            if len(fitting) < len(pairs):
                choices.insert(0, best := best._replace(answers=answers_in(fitting)))
            sure = best.confidence * min(1, MOST_VARIANTS / max(1, len(topics.rivals(fitting))))
            if self._asks_of_another_number(context[-1], best):
                sure = min(sure, _WITH_ANOTHER_NUMBER)
            choices[0] = best._replace(confidence=sure)
        offered: set[str] = set()
        for choice in choices:
            if offered.isdisjoint(choice.answers):
                offered.update(choice.answers)
                yield choice

    def _asks_of_another_number(self, prompt: str, choice: _Choice) -> bool:
        """Whether it is a taught question but for its number, where that may matter."""
        if not numbers(prompt) or _without_numbers(prompt) != _without_numbers(choice.question):
            return False
        topics = self.model.memory.topics
        rows = topics.questions[topics.topic_of[choice.answers[0]]]
        taught = set[str]().union(*(numbers(topics.texts[row]) for row in rows))
        return 0 < len(taught) < _ANY_NUMBER and not numbers(prompt) <= taught

    def _choice(self, match: Match) -> _Choice:
        """Its confidence is a half where the evidence is just what training found to be enough."""
        topics, enough = self.model.memory.topics, self.model.checkpoint.learnt.enough_evidence
        odds = (max(0, match.evidence) / enough) ** _STEEPNESS
        answers, question = topics.answers[match.topic], topics.texts[match.question]
        return _Choice(answers, question, min(1.0, match.score), odds / (1 + odds))

    def _proposal(self, choice: _Choice, context: Turns) -> Proposal:
        answer = choice.answers[0]
        if self.strategy == "sample":
            answer = random.Random(f"{self.decoding.seed} {context}").choice(choice.answers)
        return choice.proposal(answer)


def with_votes(matches: list[Match], votes: list[float], weight: float) -> list[Match]:
    scored = (
        Match(topic, (1 - weight) * score + weight * vote, evidence, question)
        for (topic, score, evidence, question), vote in zip(matches, votes, strict=True)
    )
    return sorted(scored, key=lambda match: -match.score)


def _closest_in_context(pairs: list[Pair], context: Turns) -> list[Pair]:
    """Of one question's pairs, those whose earlier turns are most like these."""

    def likeness(taught: Turns) -> tuple[bool, float]:
        return taught[:-1] == context[:-1], word_f1(" ".join(taught[:-1]), " ".join(context[:-1]))

    closest = max(dict.fromkeys(pair.context for pair in pairs), key=likeness)
    return [pair for pair in pairs if pair.context == closest]


def _by_numbers(prompt: str, choices: list[_Choice]) -> list[_Choice]:
    """Where questions differ only in a number, as doses do, the prompt's number must decide."""
    best = choices[0]
    if not numbers(best.question):
        return choices
    frame = _without_numbers(best.question)
    twins = [choice for choice in choices if _without_numbers(choice.question) == frame]
    shared = set.intersection(*(numbers(twin.question) for twin in twins))
    telling = {twin.question: numbers(twin.question) - shared for twin in twins}
    if not any(telling.values()):
        return choices

    def fit(twin: _Choice) -> int:
        return len(own) if (own := telling[twin.question]) <= numbers(prompt) else -1

    first, *rest = sorted(twins, key=fit, reverse=True)
    doubt = min(best.confidence, _WITH_ANOTHER_NUMBER)
    first = first._replace(
        score=best.score, confidence=best.confidence if fit(first) >= 0 else doubt
    )
    rest = [twin._replace(confidence=min(twin.confidence, doubt)) for twin in rest]
    return [first, *rest, *(choice for choice in choices if choice.question not in telling)]


def _without_numbers(text: str) -> list[str]:
    return [term for term in terms(text) if not term[-1].isdigit()]
