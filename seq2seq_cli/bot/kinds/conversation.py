"""Open talk, where many replies suit a prompt: the best of those that it recalls and writes."""

from collections.abc import Sequence

from seq2seq_cli.bot.kinds.compose import ComposeResponder
from seq2seq_cli.bot.kinds.responder import Proposal
from seq2seq_cli.bot.model import Turns
from seq2seq_cli.bot.recall.pool import Pool
from seq2seq_cli.bot.recall.staleness import staleness
from seq2seq_cli.search.protocol import Hypothesis
from seq2seq_cli.search.ranking import is_dominant, mean_probability
from seq2seq_cli.search.rules import Rules
from seq2seq_cli.settings.schema import Strategy
from seq2seq_cli.text.tokenizer import Rows

_FEWEST_SAMPLES = 4  # in case the first repeats a recent reply


class ConversationResponder(ComposeResponder):
    """`rank` draws on the memory, if there is one. The other strategies are the network's alone."""

    usual_strategy: Strategy = "rank"
    usual_no_repeat_ngram = 4

    @property
    def minds_history(self) -> bool:
        return self._varies_replies or super().minds_history

    @property
    def recalls(self) -> bool:
        return self.strategy == "rank" and super().recalls

    def propose(self, conversations: Sequence[Turns], count: int) -> list[list[Proposal]]:
        if not self.recalls:
            return super().propose(conversations, count)
        by_beam = type(self)(self.model, self.decoding.model_copy(update={"strategy": "beam"}))
        pool = Pool(self.model, conversations)
        both = zip(pool.recalled(self.decoding), by_beam.propose(conversations, 1), strict=True)
        choices = [list(dict.fromkeys([*recalled, written.text])) for recalled, [written] in both]
        return [ranked[:count] for ranked in pool.ranked(choices)]

    def preferences(
        self, conversations: Sequence[Turns], choices: Sequence[Sequence[str]]
    ) -> list[list[Proposal]]:
        if not self.recalls:
            return super().preferences(conversations, choices)
        return Pool(self.model, conversations).ranked(choices)

    @property
    def _widest_strategy(self) -> Strategy:
        return "beam" if self.model.checkpoint.has_memory and not self.recalls else "rank"

    @property
    def _varies_replies(self) -> bool:
        return self.strategy in ("sample", "rank")

    def _search(self, prompts: Rows, count: int, rules: Rules) -> list[list[Hypothesis]]:
        least = _FEWEST_SAMPLES if self._varies_replies else 1
        return super()._search(prompts, max(count, least), rules)

    def _fresh_first(self, hypotheses: list[Hypothesis], turns: Turns) -> list[Hypothesis]:
        if not self._varies_replies:
            return hypotheses
        is_stale = staleness(turns)
        return sorted(hypotheses, key=lambda h: not is_dominant(h) and is_stale(self._text(h)))

    def _confidence(self, hypothesis: Hypothesis, text: str) -> float:
        return mean_probability(hypothesis)
