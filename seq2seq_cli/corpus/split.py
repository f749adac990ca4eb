"""Keeping held-out pairs apart from trained ones."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.corpus.conversation import Conversation, Pair
from seq2seq_cli.text.normalize import gist

Fingerprints = NDArray[np.int64]

HELD_OUT_SHARE = 0.08
MOST_HELD_OUT = 2000
FEWEST_HELD_OUT = 8


class Split(NamedTuple):
    train: list[int]  # places in the corpus's pairs
    held_out: list[int]


def fingerprints(pairs: Iterable[Pair]) -> Fingerprints:
    """A hash of each prompt and reply that ignores case, spacing and punctuation."""
    texts = (f"{gist(pair.prompt)}\t{gist(pair.reply)}".encode() for pair in pairs)
    digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<i8")


def reply_fingerprint(reply: str) -> int:
    return int(fingerprints([Pair(("",), reply)])[0])


def split(conversations: Sequence[Conversation], prints: Fingerprints, seed: int) -> Split:
    """Hold out whole conversations. `prints` are the fingerprints of their pairs, in order.

    Conversations with the same first prompt go to the same side, and a pair that also
    occurs on the training side is trained on. A corpus too small to split holds out nothing.
    """
    sizes = [len(c.turns) - 1 if c.replies is None else len(c.replies) for c in conversations]
    ends = np.cumsum(sizes)
    wanted = min(MOST_HELD_OUT, int(HELD_OUT_SHARE * len(prints)))
    drawn = np.random.default_rng(seed).permutation(len(conversations))[: 4 * wanted]

    places: dict[str, list[range]] = {gist(conversations[at].turns[0]): [] for at in drawn}
    for conversation, size, end in zip(conversations, sizes, ends.tolist(), strict=True):
        if (group := places.get(gist(conversation.turns[0]))) is not None:
            group.append(range(end - size, end))

    is_held = np.zeros(len(prints), bool)
    held: list[range] = []
    room = wanted
    for group in places.values():
        if (size := sum(map(len, group))) <= room:
            room -= size
            held += group
    if room > wanted // 2 and len(conversations) < wanted:
        # A few very long conversations, such as one chat log: hold out the end.
        held = [range(at, at + 1) for at in range(len(prints) - wanted, len(prints))]
    for span in held:
        is_held[span.start : span.stop] = True

    is_repeat = np.isin(prints, prints[~is_held])
    for span in held:
        repeats = is_repeat[span.start : span.stop]
        # A conversation that is mostly repeats is an edited copy of a trained one.
        is_held[span.start : span.stop] = ~repeats & (repeats.mean() < 0.5)
    if is_held.sum() < FEWEST_HELD_OUT:
        is_held[:] = False
    return Split(np.flatnonzero(~is_held).tolist(), np.flatnonzero(is_held).tolist())
