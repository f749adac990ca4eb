"""The Python API that `chat` and `evaluate` use."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from seq2seq_cli.bot.conversation import Conversation
from seq2seq_cli.bot.kinds.answers import AnswersResponder
from seq2seq_cli.bot.kinds.compose import ComposeResponder
from seq2seq_cli.bot.kinds.conversation import ConversationResponder
from seq2seq_cli.bot.kinds.responder import Proposal, Responder
from seq2seq_cli.bot.model import Model, Turns
from seq2seq_cli.bot.reply import Attention, Candidate, Reply
from seq2seq_cli.bot.threads import one_thread
from seq2seq_cli.checkpoint import storage
from seq2seq_cli.checkpoint.schema import Checkpoint
from seq2seq_cli.errors import UserError
from seq2seq_cli.files import find_model
from seq2seq_cli.parallel import CORES, side_by_side
from seq2seq_cli.settings.asked import checked, require_changeable, section
from seq2seq_cli.settings.schema import DecodingSettings, Kind, Occasion
from seq2seq_cli.text.spacing import natural

Prompt = str | Turns

RESPONDERS: dict[Kind, type[Responder]] = {
    "answers": AnswersResponder,
    "conversation": ConversationResponder,
    "compose": ComposeResponder,
}
_BUILT_IN = ("kind", "embedder", "vocabulary.", "model.", "data.context_turns", "data.max_prompt")
_PROMPTS_AT_ONCE = 16
_WIDEST_SIDE_BY_SIDE = 64  # a wider search on every core would take too much memory
_NEAR_MISS = 0.25  # of the threshold


class Bot:
    """A trained model. It keeps no state between calls, so threads may share it."""

    def __init__(self, model: Model | Checkpoint, decoding: DecodingSettings | None = None) -> None:
        self.model = model if isinstance(model, Model) else Model(model)
        self.checkpoint = self.model.checkpoint
        self.decoding = decoding or self.checkpoint.decoding
        self.responder = RESPONDERS[self.checkpoint.kind](self.model, self.decoding)

    @classmethod
    def load(cls, path: str | Path | None = None, settings: Mapping[str, Any] | None = None) -> Bot:
        """Open a run folder or model file; with no path, the newest run under runs/."""
        bot = cls(storage.load(find_model(path)))
        return bot.with_settings(settings) if settings else bot

    def with_settings(self, settings: Mapping[str, Any]) -> Bot:
        """The same model with other decoding settings, such as {"decoding.strategy": "beam"}."""
        asked, trained = checked(settings), self.checkpoint
        built_in = {
            key: value for key, value in trained.settings.items() if key.startswith(_BUILT_IN)
        }
        require_changeable(asked, built_in, Occasion.CHAT, "Train again to change it.")
        current = {f"decoding.{key}": value for key, value in self.decoding}
        seed = {"decoding.seed": asked["seed"]} if "seed" in asked else {}
        values = section(current | seed | asked, "decoding")
        values.setdefault("max_tokens", trained.decoding.max_tokens)
        return Bot(self.model, DecodingSettings(**values))

    @property
    def threshold(self) -> float:
        """The confidence under which it gives its fallback, if it has one."""
        asked = self.decoding.fallback_threshold
        return self.checkpoint.learnt.threshold if asked is None else asked

    def conversation(self) -> Conversation:
        return Conversation(self)

    def reply(self, prompt: Prompt, n_best: int = 1) -> Reply:
        return self.replies([prompt], n_best)[0]

    @one_thread()
    def replies(self, prompts: Iterable[Prompt], n_best: int = 1) -> list[Reply]:
        """The replies that `reply` would give one at a time, several times faster."""
        if isinstance(prompts, str) or not isinstance(prompts, Iterable):
            raise UserError("`replies` takes a list of prompts. For one prompt, use `reply`.")
        if not (isinstance(n_best, int) and n_best >= 1):
            raise UserError(f"n_best is {n_best!r}, but should be a whole number from 1.")
        conversations = list(map(_as_turns, prompts))
        if len(conversations) < 2:
            return self._replies(conversations, n_best) if conversations else []
        # Like lengths waste least on padding, and with the longest first the cores end together.
        order = sorted(range(len(conversations)), key=lambda at: -len(conversations[at][-1]))
        size = min(_PROMPTS_AT_ONCE, -(-len(order) // CORES))
        starts = range(0, len(order), size)
        batches = [[conversations[at] for at in order[start : start + size]] for start in starts]
        width = max(n_best, self.decoding.beam_size, self.decoding.candidates or 0)
        run_all = side_by_side if width <= _WIDEST_SIDE_BY_SIDE else map
        replies = chain(*run_all(partial(self._replies, n_best=n_best), batches))
        return [reply for _, reply in sorted(zip(order, replies, strict=True))]

    def another_reply(self, turns: Turns, avoid: Collection[str]) -> Reply | None:
        """The best reply that is not in `avoid` and would not be declined; None if none is left."""
        others = (
            self._present(turns, [p], 1) for p in self.responder.explore(turns, len(avoid) + 1)
        )
        return next((one for one in others if not (one.is_fallback or one.text in avoid)), None)

    def shown(self, raw: str) -> str:
        """A text of the corpus, with natural spacing. A taught answer is never touched."""
        is_verbatim = self.checkpoint.kind == "answers" or not self.model.tokenizer.form.is_spaced
        return raw if is_verbatim else natural(raw)

    def _replies(self, conversations: Sequence[Turns], n_best: int) -> list[Reply]:
        proposed = self.responder.propose(conversations, max(n_best, self.responder.suggestions))
        both = zip(conversations, proposed, strict=True)
        return [self._present(turns, proposals, n_best) for turns, proposals in both]

    def _present(self, turns: Turns, proposals: Sequence[Proposal], n_best: int) -> Reply:
        best = proposals[0]
        candidates = [
            Candidate(self.shown(one.text), one.score, one.confidence, one.question, one.source)
            for one in proposals[:n_best]
        ]
        fallback = self.decoding.fallback or self.checkpoint.learnt.fallback
        # A taught question gets its answer, even where rival answers lower the confidence.
        if best.is_taught or best.confidence >= self.threshold:
            fallback = None
        offered = proposals[: self.responder.suggestions] if fallback else []
        near = (one.question for one in offered if one.confidence >= _NEAR_MISS * self.threshold)
        return Reply(
            text=fallback or candidates[0].text,
            raw=fallback or best.text,
            confidence=best.confidence,
            candidates=candidates,
            is_fallback=fallback is not None,
            suggestions=list(dict.fromkeys(filter(None, near))),
            prompt_was_cut=self.responder.is_cut(turns),
            _attend=partial(self._attention, turns, best),
        )

    def _attention(self, turns: Turns, proposal: Proposal) -> Attention | None:
        tokenizer, [prompt] = self.model.tokenizer, self.model.prompt_ids([turns])
        reply = list(proposal.ids) or tokenizer.replies([proposal.text])[0]
        labels, weights = tokenizer.vocabulary.labels, self.model.engine.align(prompt, reply)
        return None if weights is None else Attention(labels(prompt), labels(reply), weights)


def _as_turns(prompt: Prompt) -> tuple[str, ...]:
    turns = [prompt] if isinstance(prompt, str) else prompt
    if not (isinstance(turns, Sequence) and turns and all(isinstance(x, str) for x in turns)):
        raise UserError(f"A prompt is a text or a list of turns, not {prompt!r:.60}.")
    return tuple(turns)
