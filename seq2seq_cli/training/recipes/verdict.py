"""What `train` says of a finished question bot: how good it is, and what would help most."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median

import numpy as np

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.bot.memory import Memory
from seq2seq_cli.bot.topics import Topics
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.evaluation.answers import answer_figures, confusions, left_out_trials
from seq2seq_cli.evaluation.assessment import answered
from seq2seq_cli.text.display import shortened
from seq2seq_cli.text.normalize import context_key

_NAMED = 3
_FEWEST_MEASURED = 20
_QUESTIONS_COMPARED = 1000
_NEARLY_ALIKE = 0.85
_PLENTY_OF_WORDINGS = 10


def verdict(bot: Bot) -> Iterator[str]:
    memory = bot.model.memory
    topics = memory.topics
    yield from _contradictions(topics)
    examples = [
        example
        for model, pairs in left_out_trials(bot.model)
        for example in answered(Bot(model, bot.decoding), pairs)
    ]
    if len(examples) < _FEWEST_MEASURED:
        yield from _nearly_alike(memory)
        yield (
            "It gives every taught question its answer. With so few wordings each, it can't be "
            "measured on new ones. To measure it, write some questions as people would ask them, "
            "and run: seq2seq evaluate --data asked.csv"
        )
    else:
        figures = answer_figures(examples, bot)
        yield (
            f"Asked {len(examples):,} of your questions as if it had never seen them, it got "
            "{right:.0%} right and {wrong:.0%} wrong, and declined {declined:.0%}.".format(
                **figures
            )
        )
        for wanted, given, count in confusions(examples)[:_NAMED]:
            if count > 1:
                yield f"  {count} that wanted {_quoted(wanted)} were closer to {_quoted(given)}"
    if bot.reply("Hello").is_fallback:
        yield "It declines “Hello”. If people will greet or thank it, give it an answer to each."
    wordings = median(len(topics.questions[topic]) for topic in range(len(topics.answers)))
    if memory.embedder is None:
        yield "What would help most: an embedder, without which it matches spelling, not meaning."
    elif wordings < _PLENTY_OF_WORDINGS:
        yield "What would help most: more wordings of each question, as people really ask it."
    else:
        yield "What would help most: mending what `seq2seq evaluate --mistakes FILE.csv` lists."


def _contradictions(topics: Topics) -> Iterator[str]:
    alike: dict[tuple[str, ...], list[Pair]] = defaultdict(list)
    for pairs in topics.pairs_at:
        for pair in pairs:
            alike[context_key(pair.context)].append(pair)
    clashes = [
        (pairs[0].prompt, rivals) for pairs in alike.values() if (rivals := topics.rivals(pairs))
    ]
    if clashes:
        yield f"Questions with answers that disagree, where the first is given: {len(clashes):,}"
    for question, (first, second, *_) in clashes[:_NAMED]:
        yield f"  {_quoted(question)} has {_quoted(first)} and {_quoted(second)}"


def _nearly_alike(memory: Memory) -> Iterator[str]:
    topics, found = memory.topics, {}
    questions = list(topics.rows)[:_QUESTIONS_COMPARED]
    for row, (question, vector) in enumerate(zip(questions, memory.embed(questions), strict=True)):
        similarities = memory.similarities(question, vector)[: len(topics.rows)]
        for topic in topics.topics_at[row]:
            similarities[topics.questions[topic]] = -np.inf
        similarities[topics.rows_like(question)] = -np.inf
        if similarities[other := int(similarities.argmax())] > _NEARLY_ALIKE:
            found[min(row, other), max(row, other)] = similarities[other]
    if found:
        yield f"Pairs of questions that are easily confused: {len(found):,}"
    for rows in sorted(found, key=found.__getitem__, reverse=True)[:_NAMED]:
        yield "  " + " and ".join(_quoted(topics.texts[row]) for row in rows)


def _quoted(text: str) -> str:
    return f"“{shortened(text, 60)}”"
