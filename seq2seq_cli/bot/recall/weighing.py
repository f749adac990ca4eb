"""What each piece of evidence for a reply is worth, in the scorer's logits.

The weights were fitted to model-labelled replies: see docs/conversation.md.
"""

import math
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.bot.model import Turns
from seq2seq_cli.bot.recall.recall import Evidence
from seq2seq_cli.bot.recall.staleness import RECENT_TURNS
from seq2seq_cli.text.normalize import words

_PRECEDENT, _CONSENSUS, _INFORMATION = 22.0, 21.5, 0.38
_FAMILIARITY, _OVERLAP, _LENGTH = 5.5, -12.0, -1.3
_STRANGER = -2.5  # set by reading chats, as one prompt alone does not show that a name is wrong
_AFTER_ONE_WORD = 0.3  # likewise
_LEAST_NATS, _MOST_NATS = -6, 8
_MID_SENTENCE_CAPITAL = re.compile(r"(?<=[^\W\d]|,) ([A-Z][a-z]+)\b")


def by_memory(evidence: Evidence, turns: Turns, replies: Sequence[str]) -> NDArray[np.float64]:
    fit, precedent, consensus, familiarity, overlap, vagueness = evidence
    scores = fit + _PRECEDENT * precedent + _CONSENSUS * consensus
    if len(words(turns[-1])) == 1:  # whoever answered "Yes" was going by what came before it
        scores, vagueness = _AFTER_ONE_WORD * scores, 1
    # A stock reply is safer than one on the subject. That counts for nothing with no precedent,
    # or "Yes." would answer everything, and is not needed with a close one that is telling.
    safety = _FAMILIARITY * familiarity + _OVERLAP * overlap
    scores += np.sqrt(precedent) * (1 - precedent * (1 - vagueness)) * safety
    said = set(words(" ".join(turns[-RECENT_TURNS:])))
    by_wording = [_by_wording(reply, said) for reply in replies]
    return np.asarray(np.add(scores, by_wording), np.float64)


def by_network(log_prob: float, prior: float) -> float:
    """From how much likelier the prompt makes the reply."""
    return _INFORMATION * min(max(log_prob - prior, _LEAST_NATS), _MOST_NATS)


def _by_wording(reply: str, said: set[str]) -> float:
    # "Good morning, Mr Jones" was right for someone else.
    has_stranger = any(name.lower() not in said for name in _MID_SENTENCE_CAPITAL.findall(reply))
    return _STRANGER * has_stranger + _LENGTH * math.log(len(words(reply)) + 2)
