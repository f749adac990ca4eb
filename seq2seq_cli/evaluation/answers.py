"""The figures of a question bot: what it gets right, gets wrong and declines."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, compress
from statistics import fmean

import numpy as np

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.bot.model import Model
from seq2seq_cli.bot.topics import Topics
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.split import pair_hashes
from seq2seq_cli.evaluation.result import Confusion, Example, Figures
from seq2seq_cli.text.samples import evenly

_FOLDS = 5
_ENOUGH_PAIRS, _MOST_QUESTIONS = 600, 1000
_MEASURED_SHARE = 0.25
_THRESHOLDS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.8, 0.9)
_CONFUSIONS = 5


def answer_figures(examples: Sequence[Example], bot: Bot) -> Figures:
    taught = bot.model.memory.topics.topic_of
    answerable = [example for example in examples if example.reference]
    made_up = [not (one.declined or one.reply in taught) for one in answerable]
    figures = _outcomes(examples, [example.declined for example in examples])
    return figures | {
        "made_up": _share(made_up),
        "best_right": _share([example.best_is_right for example in answerable]),
    }


def trade_off(examples: Sequence[Example], threshold: float) -> list[Figures]:
    """What other values of decoding.fallback_threshold would give."""
    return [
        {"threshold": level} | _outcomes(examples, [one.declines_at(level) for one in examples])
        for level in sorted({*_THRESHOLDS, threshold})
    ]


def confusions(examples: Sequence[Example]) -> list[Confusion]:
    wrong = (one for one in examples if one.reference and not one.best_is_right)
    counts = Counter((example.reference, example.best) for example in wrong)
    return [Confusion(*answers, count) for answers, count in counts.most_common(_CONFUSIONS)]


def lookup(model: Model, prompt: str) -> str:
    """The baseline: the answer to the taught question that is spelt most like the prompt."""
    pairs_at, words = model.memory.topics.pairs_at, model.memory.words
    row = int(words.similarities(prompt)[: len(pairs_at)].argmax())
    return pairs_at[row][0].reply


def left_out_trials(model: Model) -> Iterator[tuple[Model, list[Pair]]]:
    """Taught pairs that can stand for new wordings, each lot with a model that lacks them.

    A network with a say can't forget, so then only the pairs that it never saw will do.
    """
    checkpoint = model.checkpoint
    if checkpoint.learnt.network_weight:
        if unseen := unseen_by_network(model):
            yield model.without(unseen), unseen
            return
        silenced = checkpoint.learnt.model_copy(update={"network_weight": 0})
        model = model.replaced(replace(checkpoint, learnt=silenced))
    tried = 0
    for questions in _folds(model.memory.topics):
        if tried < _ENOUGH_PAIRS:
            rows = chain(*questions[evenly(len(questions), _MOST_QUESTIONS)])
            tried += len(pairs := [p for row in rows for p in model.memory.topics.pairs_at[row]])
            yield model.without(pairs), pairs


def unseen_by_network(model: Model) -> list[Pair]:
    """Those of its examples that were held out, and whose answers have other questions."""
    examples, topics = model.checkpoint.examples, model.memory.topics
    is_seen = np.isin(pair_hashes(examples), model.checkpoint.trained)
    seen_topics = {topics.topic_of[pair.reply] for pair in compress(examples, is_seen)}
    unseen = compress(examples, ~is_seen)
    return [pair for pair in unseen if topics.topic_of[pair.reply] in seen_topics]


def _folds(topics: Topics) -> list[list[list[int]]]:
    """Each topic's questions are dealt round, so that no fold takes all of them.

    There are none if few topics have several, as a figure from those would say little of the rest.
    """
    folds, measured = defaultdict(list), 0
    for topic, rows in enumerate(topics.questions):
        alike = {min(like): like for like in (topics.rows_like(topics.texts[row]) for row in rows)}
        own = [like for first, like in alike.items() if topics.topics_at[first] == [topic]]
        if len(alike) > 1 and own:
            measured += 1
            for place, like in enumerate(own):
                folds[(topic + place) % _FOLDS].append(like)
    return list(folds.values()) if measured >= _MEASURED_SHARE * len(topics.answers) else []


def _outcomes(examples: Sequence[Example], declines: Sequence[bool]) -> Figures:
    judged = list(zip(examples, declines, strict=True))
    answerable = [(one.best_is_right, declined) for one, declined in judged if one.reference]
    return {
        "right": _share([is_right and not declined for is_right, declined in answerable]),
        "wrong": _share([not (is_right or declined) for is_right, declined in answerable]),
        "declined": _share([declined for _, declined in answerable]),
        "off_topic_declined": _share([declined for one, declined in judged if not one.reference]),
    }


def _share(flags: Sequence[bool]) -> float | None:
    return fmean(flags) if flags else None
