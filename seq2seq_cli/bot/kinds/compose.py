"""Replies that the network writes, token by token."""

import math
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from seq2seq_cli.bot.kinds.responder import Proposal, Responder
from seq2seq_cli.bot.model import Turns
from seq2seq_cli.corpus.split import reply_hash
from seq2seq_cli.errors import UserError
from seq2seq_cli.search.beam import beam_search
from seq2seq_cli.search.loops import taught_repeats
from seq2seq_cli.search.protocol import Hypothesis
from seq2seq_cli.search.ranking import rank_by_information
from seq2seq_cli.search.rules import Rules
from seq2seq_cli.search.sampling import greedy_search, sample
from seq2seq_cli.settings.schema import Strategy
from seq2seq_cli.text.tokenizer import Rows

_ROWS_AT_ONCE = 256
_USUAL_SAMPLES = 16


class ComposeResponder(Responder):
    usual_strategy: Strategy = "beam"
    usual_no_repeat_ngram = 0

    @property
    def candidates(self) -> int:
        return self.decoding.candidates or _USUAL_SAMPLES

    def propose(self, conversations: Sequence[Turns], count: int) -> list[list[Proposal]]:
        rows = self.model.prompt_ids(conversations)
        widths = {"beam": self.decoding.beam_size, "rank": self.candidates}
        size = max(1, _ROWS_AT_ONCE // max(2, count, widths.get(self.strategy, 1)))
        alike = defaultdict(list)
        for at, row in enumerate(rows):
            alike[self._repeats_to_copy(row)].append(at)
        found: dict[int, list[Hypothesis]] = {}
        for repeats, places in alike.items():
            rules = self._rules.allowing(repeats)
            for start in range(0, len(places), size):
                taken = places[start : start + size]
                searched = self._search([rows[at] for at in taken], count, rules)
                found.update(zip(taken, searched, strict=True))
        return [self._best(found[at], turns, count) for at, turns in enumerate(conversations)]

    def explore(self, turns: Turns, count: int) -> list[Proposal]:
        wider = {
            "strategy": self._widest_strategy,
            "seed": self.decoding.seed + count,
            "beam_size": max(count, self.decoding.beam_size),
            "candidates": count + self.candidates,
        }
        explorer = type(self)(self.model, self.decoding.model_copy(update=wider))
        return explorer.propose([turns], count)[0]

    def preferences(
        self, conversations: Sequence[Turns], choices: Sequence[Sequence[str]]
    ) -> list[list[Proposal]]:
        """Each conversation's choices, ranked as the strategy would had it found them."""
        found = self.model.scored(conversations, choices)
        if self.strategy == "rank":
            ranked = self._ranked(found)
        else:
            penalty = self.decoding.length_penalty if self.strategy == "beam" else 0
            scored = ([h._replace(score=h.score / len(h.ids) ** penalty) for h in x] for x in found)
            ranked = [sorted(row, key=lambda one: -one.score) for row in scored]
        proposals = []
        for turns, texts, given, row in zip(conversations, choices, found, ranked, strict=True):
            # Unknown words can give two texts the same ids. Then the first stands for both.
            text_of = {one.ids: text for one, text in zip(given[::-1], texts[::-1], strict=True)}
            in_order = self._fresh_first(row, turns)
            proposals.append([self._proposal(h)._replace(text=text_of[h.ids]) for h in in_order])
        return proposals

    @property
    def _widest_strategy(self) -> Strategy:
        return self.usual_strategy

    def _repeats_to_copy(self, prompt: list[int]) -> tuple[tuple[tuple[int, ...], int], ...]:
        """A number such as 7777777777777 is no loop if the prompt has it."""
        copies = self.model.checkpoint.architecture.copying
        return tuple(taught_repeats(np.array(prompt, np.int32)).items()) if copies else ()

    @cached_property
    def _rules(self) -> Rules:
        ngram = self.decoding.no_repeat_ngram
        return Rules(
            self.model.tokenizer.vocabulary.pieces,
            self.model.utf8_machine,
            dict(self.model.checkpoint.learnt.repeats),
            self.decoding.max_tokens,
            self.decoding.min_tokens,
            self.usual_no_repeat_ngram if ngram is None else ngram,
            spares_sure_tokens=ngram is None,
            whole_replies=len(self.model.tokenizer.vocabulary.whole_replies),
        )

    def _search(self, prompts: Rows, count: int, rules: Rules) -> list[list[Hypothesis]]:
        start, options = self.model.engine.start(prompts), self.decoding
        if self.strategy == "greedy":
            return greedy_search(start, len(prompts), rules)
        if self.strategy == "beam":
            width, penalty = options.beam_size, options.length_penalty
            return beam_search(start, len(prompts), rules, width, count, penalty)

        shape = (self.candidates if self.strategy == "rank" else count, options.max_tokens + 1)
        draws = np.stack([np.random.default_rng([options.seed, *p]).random(shape) for p in prompts])
        drawn = sample(start, draws, rules, options.temperature, options.top_k, options.top_p)
        found = [list({one.ids: one for one in samples}.values()) for samples in drawn]
        return self._ranked(found) if self.strategy == "rank" else found

    def _ranked(self, found: list[list[Hypothesis]]) -> list[list[Hypothesis]]:
        priors = self.model.priors(found)
        weights = self.decoding.prior_weight, self.decoding.length_bonus
        return [rank_by_information(samples, priors, *weights) for samples in found]

    def _best(self, hypotheses: list[Hypothesis], turns: Turns, count: int) -> list[Proposal]:
        if not hypotheses or hypotheses[0].log_prob == -math.inf:
            raise UserError("No reply fits the decoding settings. Lower decoding.min_tokens.")
        return list(map(self._proposal, self._fresh_first(hypotheses, turns)[:count]))

    def _fresh_first(self, hypotheses: list[Hypothesis], turns: Turns) -> list[Hypothesis]:
        """Here the same prompt should get the same reply, so none is stale."""
        return hypotheses

    def _proposal(self, hypothesis: Hypothesis) -> Proposal:
        text, replaced = self._text(hypothesis), self.model.checkpoint.learnt.replaced
        confidence = self._confidence(hypothesis, text)
        if newer := replaced.get(text):
            return Proposal(newer, hypothesis.score, confidence)
        return Proposal(text, hypothesis.score, confidence, hypothesis.ids)

    def _text(self, hypothesis: Hypothesis) -> str:
        return self.model.tokenizer.vocabulary.decode(hypothesis.ids).strip()

    def _confidence(self, hypothesis: Hypothesis, text: str) -> float:
        shares = self.model.checkpoint.learnt.reply_shares
        due = shares.get(reply_hash(text), 1.0) if shares else 1.0
        return min(1.0, math.exp(hypothesis.log_prob) / due)
