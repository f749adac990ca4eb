"""One ranking for the replies that a conversation bot recalls and those that it writes."""

from collections.abc import Sequence
from itertools import chain, filterfalse, islice
from operator import itemgetter

import numpy as np

from seq2seq_cli.bot.kinds.responder import Proposal
from seq2seq_cli.bot.model import Model, Turns
from seq2seq_cli.bot.recall import weighing
from seq2seq_cli.bot.recall.recall import Found
from seq2seq_cli.bot.recall.staleness import staleness
from seq2seq_cli.search.protocol import Hypothesis
from seq2seq_cli.search.ranking import is_dominant, mean_probability
from seq2seq_cli.settings.schema import DecodingSettings
from seq2seq_cli.text.normalize import context_key

_USUAL_RECALLED = 5  # the network's part in ranking more would cost more time than it is worth
_SCORED_TOKENS = 48


class Pool:
    """For a batch of conversations."""

    def __init__(self, model: Model, conversations: Sequence[Turns]) -> None:
        self._model, self._conversations = model, conversations
        contexts = list(map(model.context, conversations))
        self._found = model.recall.search(contexts)
        taught = {context_key(pair.context): pair.reply for pair, _ in model.checkpoint.corrections}
        self._lessons = [taught.get(context_key(context)) for context in contexts]

    def recalled(self, decoding: DecodingSettings) -> list[list[str]]:
        """For each conversation, the few replies that the memory thinks best."""
        encode, count = self._model.tokenizer.vocabulary.encode, decoding.candidates
        recall = self._model.recall

        def fits(text: str) -> bool:
            return decoding.min_tokens <= len(encode([text])[0]) <= decoding.max_tokens

        def best(turns: Turns, found: Found, lesson: str | None) -> list[str]:
            texts = list(dict.fromkeys(found.replies))
            evidence = recall.evidence(found, texts, recall.vectors(texts))
            order = np.argsort(-weighing.by_memory(evidence, turns, texts), kind="stable")
            usable = filter(fits, filterfalse(staleness(turns), (texts[at] for at in order)))
            return [*filter(None, [lesson]), *islice(usable, count or _USUAL_RECALLED)]

        return list(map(best, self._conversations, self._found, self._lessons, strict=True))

    def ranked(self, choices: Sequence[Sequence[str]]) -> list[list[Proposal]]:
        """Each conversation's choices, the best first, wherever they come from."""
        # With no turns at all, a reply's score is its prior.
        conversations, everything = [*self._conversations, ()], list(dict.fromkeys(chain(*choices)))
        *scored, alone = self._model.scored(conversations, [*choices, everything], _SCORED_TOKENS)
        priors = {one.ids: one.log_prob for one in alone}
        recall = self._model.recall
        vectors = dict(zip(everything, recall.vectors(everything), strict=True))

        def rank(
            turns: Turns,
            found: Found,
            lesson: str | None,
            texts: Sequence[str],
            own: list[Hypothesis],
        ) -> list[Proposal]:
            evidence = recall.evidence(found, texts, np.stack([vectors[text] for text in texts]))
            scores = weighing.by_memory(evidence, turns, texts)
            scores += [weighing.by_network(one.log_prob, priors[one.ids]) for one in own]
            is_stale, rows = staleness(turns), []
            for text, one, score in zip(texts, own, scores.tolist(), strict=True):
                proposal = Proposal(
                    text,
                    score,
                    mean_probability(one),
                    is_taught=text == lesson,
                    source="recalled" if text in (lesson, *found.replies) else "written",
                )
                order = text != lesson, not is_dominant(one), is_stale(text), -score
                rows.append((order, proposal))
            return [proposal for _, proposal in sorted(rows, key=itemgetter(0))]

        return list(
            map(rank, self._conversations, self._found, self._lessons, choices, scored, strict=True)
        )
