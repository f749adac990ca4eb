"""`kind: auto`: what sort of bot a corpus calls for, and why."""

import math
from collections.abc import Sequence
from statistics import StatisticsError, correlation, fmean

from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.settings.schema import Kind
from seq2seq_cli.text.normalize import is_question
from seq2seq_cli.text.samples import evenly
from seq2seq_cli.training.dataset import Dataset

SMALL_CORPUS = 10_000  # pairs; too few to learn a language from
_FEWEST_TO_TRANSLATE = 500
_FEWEST_BUILT = 15
_SAMPLED_PAIRS = 3000


def choose_kind(dataset: Dataset) -> tuple[Kind, str]:
    pairs = dataset.pairs + dataset.rehearsed
    sample = pairs[evenly(len(pairs), _SAMPLED_PAIRS)]
    built, share = dataset.slots.replies_built()
    if built >= _FEWEST_BUILT and share > 0.5:
        return "compose", "the replies repeat names or numbers from their prompts"
    if dataset.has_few_replies:
        return "answers", "many prompts share each reply"
    if fmean(is_question(pair.prompt) for pair in sample) > 0.7:
        return "answers", "the prompts are questions"
    if fmean(len(pair.reply) > 3 * len(pair.prompt) for pair in sample) > 0.7:
        return "answers", "short prompts have long replies"
    if len(pairs) >= _FEWEST_TO_TRANSLATE and _length_correlation(sample) > 0.7:
        return "compose", "each reply's length follows its prompt's"
    if len(pairs) <= SMALL_CORPUS:
        return "answers", "there are too few pairs to learn a language from"
    return "conversation", "the corpus is large and its replies vary freely"


def _length_correlation(pairs: Sequence[Pair]) -> float:
    """Near 1 in translation, and near 0 in talk."""
    prompts, replies = zip(*((len(pair.prompt), len(pair.reply)) for pair in pairs), strict=True)
    try:
        return correlation(list(map(math.log, prompts)), list(map(math.log, replies)))
    except StatisticsError:  # all of one length
        return 0.0
