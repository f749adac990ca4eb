"""Scoring a bot on some pairs."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

import numpy as np

from seq2seq_cli.bot.bot import Bot
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.corpus.split import pair_hashes
from seq2seq_cli.evaluation import answers
from seq2seq_cli.evaluation.likelihood import fit, hits_at_1, mismatched
from seq2seq_cli.evaluation.metrics import ReplyScorer, accepted_replies
from seq2seq_cli.evaluation.result import MODEL_FIGURES, Evaluation, Example, Figures
from seq2seq_cli.text.normalize import question_key

Trial = tuple[Bot, Sequence[Pair]]  # an empty reply marks a prompt that should be declined


def answered(bot: Bot, pairs: Sequence[Pair]) -> list[Example]:
    accepted, examples = _accepted(bot, pairs), []
    for pair, reply in zip(pairs, bot.replies(pair.context for pair in pairs), strict=True):
        best = reply.candidates[0].text
        example = Example(
            pair.context,
            pair.reply,
            reply.raw,
            reply.confidence,
            is_right=reply.raw in accepted[pair.context] if pair.reply else reply.is_fallback,
            declined=reply.is_fallback,
            best=best,
            best_is_right=best in map(bot.shown, accepted[pair.context]),
            question=reply.question,
            is_taught=question_key(reply.question or "") == question_key(pair.prompt),
        )
        examples.append(example)
    return examples


def _accepted(bot: Bot, pairs: Sequence[Pair]) -> dict[tuple[str, ...], set[str]]:
    """From a question bot, any variant of the right answer is right."""
    accepted = accepted_replies(pairs)
    if bot.checkpoint.kind == "answers":
        for replies in accepted.values():
            replies.update(*map(bot.model.memory.topics.variants, list(replies)))
    return accepted


def assess(bot: Bot, data: str, trials: Iterable[Trial]) -> Evaluation:
    """Each trial's bot is `bot` itself, or `bot` with some examples left out of its memory."""
    is_question_bot = bot.checkpoint.kind == "answers"
    examples, looked_up, trained_on = list[Example](), list[tuple[str, bool]](), 0
    for tried, tried_pairs in trials:
        examples += answered(tried, tried_pairs)
        scored = [pair for pair in tried_pairs if pair.reply]
        trained_on += int(np.isin(pair_hashes(scored), tried.checkpoint.known).sum())
        if is_question_bot:
            accepted = _accepted(tried, scored)
            for pair in scored:
                text = answers.lookup(tried.model, pair.prompt)
                looked_up.append((text, text in accepted[pair.context]))

    answerable = [example for example in examples if example.reference]
    pairs = [Pair(example.context, example.reference) for example in answerable]
    result = Evaluation(
        data=data,
        kind=bot.checkpoint.kind,
        pairs=len(pairs),
        off_topic=len(examples) - len(pairs),
        trained_on=trained_on,
        strategy=bot.responder.strategy,
        figures=dict.fromkeys(MODEL_FIGURES),
        examples=examples,
    )
    if pairs:
        scorer = ReplyScorer(pairs)
        result.figures |= scorer.score([example.reply for example in answerable])
        result.figures["fallback_share"] = fmean(example.declined for example in answerable)
        result.baselines = {name: scorer.score(texts) for name, texts in _baselines(pairs).items()}
        if is_question_bot:
            texts, rights = zip(*looked_up, strict=True)
            result.baselines["lookup"] = scorer.score(texts) | _never_declining(fmean(rights))
        else:
            result.figures |= _likelihoods(bot, pairs)
    if is_question_bot:
        result.figures |= answers.answer_figures(examples, bot)
        result.trade_off = answers.trade_off(examples, bot.threshold)
        result.confusions = answers.confusions(examples)
    return result


def _baselines(pairs: Sequence[Pair]) -> dict[str, list[str]]:
    references = [pair.reply for pair in pairs]
    return {
        "references": references,
        "shuffled": [references[at] for at in np.random.default_rng(0).permutation(len(pairs))],
        "echo": [pair.prompt for pair in pairs],
        "commonest": [Counter(references).most_common(1)[0][0]] * len(pairs),
    }


def _never_declining(right: float) -> dict[str, float]:
    nothing = dict.fromkeys(("declined", "made_up", "off_topic_declined"), 0.0)
    return {"right": right, "wrong": 1 - right, "best_right": right} | nothing


def _likelihoods(bot: Bot, pairs: Sequence[Pair]) -> Figures:
    likelihood = fit(bot.model, pairs)
    return {
        "bits_per_byte": likelihood.bits_per_byte,
        "shuffled_bits_per_byte": fit(bot.model, mismatched(pairs)).bits_per_byte,
        "perplexity": likelihood.perplexity,
        "hits_at_1": hits_at_1(bot, pairs),
    }
