"""Keeping held-out pairs apart from trained ones."""

import hashlib
from collections.abc import Iterable, Sequence
from itertools import pairwise, starmap

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.corpus.dialogue import Dialogue, Pair
from seq2seq_cli.text.normalize import gist

Hashes = NDArray[np.int64]

HELD_OUT_SHARE = 0.08
MOST_HELD_OUT = 2000
FEWEST_HELD_OUT = 8


def pair_hashes(pairs: Iterable[Pair]) -> Hashes:
    """A hash of each prompt and reply that ignores case, spacing and punctuation."""
    texts = (f"{gist(pair.prompt)}\t{gist(pair.reply)}".encode() for pair in pairs)
    digests = b"".join(hashlib.blake2b(text, digest_size=8).digest() for text in texts)
    return np.frombuffer(digests, "<i8")


def reply_hash(reply: str) -> int:
    return int(pair_hashes([Pair(("",), reply)])[0])


def held_out_size(pair_count: int) -> int:
    return min(MOST_HELD_OUT, int(HELD_OUT_SHARE * pair_count))


def split(dialogues: Sequence[Dialogue], hashes: Hashes, seed: int) -> list[int]:
    """The places of the pairs to hold out; none if the corpus is too small.

    `hashes` are those of the dialogues' pairs, in order. Whole dialogues are
    held out, but a pair that also occurs on the training side is trained on.
    """
    ends = np.cumsum([0, *(len(dialogue.reply_places) for dialogue in dialogues)]).tolist()
    wanted = held_out_size(len(hashes))
    drawn = np.random.default_rng(seed).permutation(len(dialogues))[: 4 * wanted].tolist()

    # A lone pair's prompt may have other replies, so all that open with it go the same way.
    alike: dict[str, list[range]] = {gist(dialogues[at].turns[0]): [] for at in drawn}
    for dialogue, span in zip(dialogues, starmap(range, pairwise(ends)), strict=True):
        if (group := alike.get(gist(dialogue.turns[0]))) is not None:
            group.append(span)
    long_ones = [[range(ends[at], ends[at + 1])] for at in drawn if ends[at + 1] > ends[at] + 1]
    held = _fill(alike.values(), wanted) or _fill(long_ones, wanted)
    if not held and len(dialogues) < wanted:  # such as one long chat log: hold out its end
        held = [range(at, at + 1) for at in range(len(hashes) - wanted, len(hashes))]

    is_repeat = np.isin(hashes, np.delete(hashes, [at for span in held for at in span]))
    # A dialogue that is mostly repeats is an edited copy of a trained one.
    originals = (span for span in held if is_repeat[span].mean() < 0.5)
    places = sorted(at for span in originals for at in span)
    places = np.compress(~np.isin(hashes[places], np.delete(hashes, places)), places).tolist()
    return places if len(places) >= FEWEST_HELD_OUT else []


def _fill(groups: Iterable[list[range]], wanted: int) -> list[range]:
    """Whole groups with up to `wanted` pairs in all; none if they come to under half of that."""
    held, room = [], wanted
    for group in groups:
        if (size := sum(map(len, group))) <= room:
            room -= size
            held += group
    return held if room <= wanted // 2 else []
