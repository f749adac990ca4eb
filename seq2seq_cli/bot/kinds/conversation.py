"""Open talk, where many replies suit a prompt: the best of those that it recalls and writes."""

import math
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import filterfalse, islice

from seq2seq_cli.bot.kinds.compose import ComposeResponder
from seq2seq_cli.bot.kinds.responder import Proposal
from seq2seq_cli.bot.model import Turns
from seq2seq_cli.bot.pool import Pool
from seq2seq_cli.bot.recall import Found
from seq2seq_cli.search.protocol import Hypothesis
from seq2seq_cli.search.ranking import is_taught
from seq2seq_cli.search.rules import Rules
from seq2seq_cli.settings.schema import Strategy
from seq2seq_cli.text.normalize import context_key, gist, is_echo
from seq2seq_cli.text.tokenizer import Rows

_REMEMBERED_REPLIES = 8
_ECHOED_TURNS = 6
_USUAL_RECALLED = 5  # the network's part in ranking more would cost more time than it is worth
_FEWEST_SAMPLES = 4  # in case the first repeats a recent reply


class ConversationResponder(ComposeResponder):
    """`rank` draws on the memory, if there is one. The other strategies are the network's alone."""

    usual_strategy: Strategy = "rank"
    usual_no_repeat_ngram = 4

    @property
    def minds_history(self) -> bool:
        return self._varies_replies or super().minds_history

    def propose(self, conversations: Sequence[Turns], count: int) -> list[list[Proposal]]:
        if not self._recalls:
            return super().propose(conversations, count)
        by_beam = type(self)(self.model, self.decoding.model_copy(update={"strategy": "beam"}))
        written = [best.text for [best] in by_beam.propose(conversations, 1)]
        found = self.model.recall.search(list(map(self.model.context, conversations)))
        pools = [
            list(dict.fromkeys([*self._recalled(turns, near), new]))
            for turns, near, new in zip(conversations, found, written, strict=True)
        ]
        return [ranked[:count] for ranked in self._ranked_pools(conversations, found, pools)]

    def preferences(
        self, conversations: Sequence[Turns], choices: Sequence[Sequence[str]]
    ) -> list[list[Proposal]]:
        if not self._recalls:
            return super().preferences(conversations, choices)
        found = self.model.recall.search(list(map(self.model.context, conversations)))
        return self._ranked_pools(conversations, found, choices)

    @property
    def _widest_strategy(self) -> Strategy:
        return "beam" if self.model.checkpoint.memory and not self._recalls else "rank"

    @property
    def _recalls(self) -> bool:
        return self.strategy == "rank" and bool(self.model.checkpoint.memory)

    @property
    def _varies_replies(self) -> bool:
        return self.strategy in ("sample", "rank")

    @cached_property
    def _lessons(self) -> dict[tuple[str, ...], str]:
        return {context_key(p.context): p.reply for p, _ in self.model.checkpoint.corrections}

    def _lesson(self, turns: Turns) -> str | None:
        return self._lessons.get(context_key(self.model.context(turns)))

    def _recalled(self, turns: Turns, found: Found) -> list[str]:
        options, encode = self.decoding, self.model.tokenizer.vocabulary.encode
        fresh = filterfalse(_staleness(turns), Pool(self.model).recalled(turns, found))
        fitting = (
            x for x in fresh if options.min_tokens <= len(encode([x])[0]) <= options.max_tokens
        )
        return [
            *filter(None, [self._lesson(turns)]),
            *islice(fitting, options.candidates or _USUAL_RECALLED),
        ]

    def _ranked_pools(
        self, conversations: Sequence[Turns], found: Sequence[Found], pools: Sequence[Sequence[str]]
    ) -> list[list[Proposal]]:
        scored = Pool(self.model).scored(conversations, found, pools)
        return list(map(self._ranked_pool, conversations, found, pools, scored))

    def _ranked_pool(
        self, turns: Turns, found: Found, texts: Sequence[str], scored: list[Hypothesis]
    ) -> list[Proposal]:
        lesson, is_stale = self._lesson(turns), _staleness(turns)

        def precedence(text: str, one: Hypothesis) -> tuple[bool, bool, bool, float]:
            return text == lesson, is_taught(one), not is_stale(text), one.score

        ranked = sorted(zip(texts, scored, strict=True), key=lambda x: precedence(*x), reverse=True)
        return [
            Proposal(
                text,
                one.score,
                self._confidence(one, text),
                is_taught=text == lesson,
                source="recalled" if text in (lesson, *found.replies) else "written",
            )
            for text, one in ranked
        ]

    def _search(self, prompts: Rows, count: int, rules: Rules) -> list[list[Hypothesis]]:
        least = _FEWEST_SAMPLES if self._varies_replies else 1
        return super()._search(prompts, max(count, least), rules)

    def _fresh_first(self, hypotheses: list[Hypothesis], turns: Turns) -> list[Hypothesis]:
        if not self._varies_replies:
            return hypotheses
        is_stale = _staleness(turns)
        return sorted(hypotheses, key=lambda h: not is_taught(h) and is_stale(self._text(h)))

    def _confidence(self, hypothesis: Hypothesis, text: str) -> float:
        """No whole reply is likely, so judge the average token."""
        return math.exp(hypothesis.log_prob / len(hypothesis.ids))


def _staleness(turns: Turns) -> Callable[[str], bool]:
    """Tells whether a reply echoes the last turns, or repeats one of the bot's recent replies."""
    said = set(map(gist, turns[-2::-2][:_REMEMBERED_REPLIES]))
    return lambda text: (
        gist(text) in said or any(is_echo(text, turn) for turn in turns[-_ECHOED_TURNS:])
    )
