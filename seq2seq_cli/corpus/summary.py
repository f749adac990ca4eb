"""The figures that show whether a corpus was understood, and what it is like."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from typing import Any

from seq2seq_cli.corpus.loader import Corpus
from seq2seq_cli.text.normalize import words

_SHOWN = 5
# Upper bounds, which double because most turns are short and a few are very long.
_LENGTH_BINS = {2: "1-2", 4: "3-4", 8: "5-8", 16: "9-16", 32: "17-32", 64: "33-64"}
_LONGER = "65+"


def summarize(corpus: Corpus, context_turns: int) -> dict[str, Any]:
    """What `inspect --json` prints."""
    pairs = corpus.pairs(context_turns)
    prompts = Counter(pair.prompt for pair in pairs)
    replies = Counter(pair.reply for pair in pairs)
    return {
        "format": corpus.format,
        "conversations": len(corpus.dialogues),
        "pairs": len(pairs),
        "duplicate_pairs": len(pairs) - len(set(pairs)),  # exact repeats of an earlier pair
        "distinct_prompts": len(prompts),
        "distinct_replies": len(replies),
        "prompt_words": _length_histogram(prompts),
        "reply_words": _length_histogram(replies),
        "commonest_replies": [
            {"reply": reply, "count": count, "share": count / len(pairs)}
            for reply, count in replies.most_common(_SHOWN)
        ],
        "samples": [
            {"context": pair.context[:-1], "prompt": pair.prompt, "reply": pair.reply}
            for pair in map(pairs.__getitem__, _evenly_spread(len(pairs)))
        ],
        "notices": corpus.notices(),
    }


def _length_histogram(texts: Counter[str]) -> dict[str, int]:
    """How many pairs lie in each range of lengths."""
    bounds, labels = list(_LENGTH_BINS), [*_LENGTH_BINS.values(), _LONGER]
    histogram = dict.fromkeys(labels, 0)
    for text, count in texts.items():
        histogram[labels[bisect_left(bounds, len(words(text)))]] += count
    return histogram


def _evenly_spread(count: int) -> Iterable[int]:
    """Positions that include the first and the last, where a misread header or footer shows."""
    return sorted({step * (count - 1) // (_SHOWN - 1) for step in range(_SHOWN)})
