"""What a corpus's replies copy from their prompts: the James of "Nice to meet you, James"."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.text.names import NAME, renamed
from seq2seq_cli.text.normalize import is_question

_SAMPLED_PAIRS = 5000
_FEWEST_FILLERS = 3  # different words in one place of a frame make it a slot
_RARE = 0.002  # of the replies
_MOSTLY = 0.6
_FEWEST_WITH_NAMES = 8


class Slots:
    """A frame is a reply with blanks for the words that its context has too."""

    def __init__(self, pairs: Sequence[Pair]) -> None:
        self._pairs = random.Random(0).sample(pairs, min(len(pairs), _SAMPLED_PAIRS))
        seen, copies, uses = defaultdict(set), Counter[str](), Counter[str]()
        for pair in self._pairs:
            copied = _copied(pair)
            frame = _blanked(pair.reply, copied)
            for place, word in enumerate(copied):
                seen[frame, place].add(word)
            copies.update(copied)
            uses.update(NAME.findall(pair.reply))

        def are_copied(*words: str) -> bool:
            """And not there by chance, as the 5 is in the answer to "What is 0 plus 5?"."""
            return sum(copies[word] for word in words) > _MOSTLY * sum(uses[word] for word in words)

        varied = ((slot, words) for slot, words in seen.items() if len(words) >= _FEWEST_FILLERS)
        slots = {slot: words for slot, words in varied if are_copied(*words)}
        self._frames = {frame for frame, _ in slots}
        self.fillers = set[str]().union(*slots.values())
        rare = max(2, _RARE * len(self._pairs))
        self._others = {word for word, n in uses.items() if n > rare or not are_copied(word)}

    def names(self, pair: Pair) -> list[str]:
        """The words that its reply copies, where any other would be copied as well."""
        copied = dict.fromkeys(_copied(pair))
        return [word for word in copied if word in self.fillers or word not in self._others]

    def filled(self, pair: Pair) -> list[str]:
        """Those of its names that are known to fill slots."""
        return [word for word in self.names(pair) if word in self.fillers]

    def is_framed(self, pair: Pair) -> bool:
        """Whether its reply is given with other names too."""
        return _frame(pair) in self._frames

    def are_worth_learning(self) -> bool:
        count = sum(bool(self.names(pair)) for pair in self._pairs)
        return count >= max(_FEWEST_WITH_NAMES, 0.01 * len(self._pairs))

    def replies_built(self) -> tuple[int, float]:
        """How many different replies are a frame filled from the prompt, and their share.

        Not where the name may decide the answer: "Do you sell X?" gets both "Yes" and "No".
        """
        answers, framed = defaultdict(set), []
        for pair in self._pairs:
            frame, names = _frame(pair), self.filled(pair)
            question = tuple(_blanked(turn, names) for turn in pair.context)
            answers[question].add(frame)
            framed.append((pair, frame, answers[question]))
        is_built = defaultdict(list)
        for pair, frame, rivals in framed:
            is_looked_up = len(rivals) > 1 and is_question(pair.prompt)
            is_built[pair.reply].append(frame in self._frames and not is_looked_up)
        count = sum(map(fmean, is_built.values()))
        return round(count), count / len(is_built)

    def change_spacing(self) -> bool:
        """Whether names lose or gain a space before them, as from `"Help"` to `Playing Help`."""

        def changes(pair: Pair, name: str) -> bool:
            spaced = re.compile(rf"(?<!\S){re.escape(name)}")
            return bool(spaced.search(pair.reply)) != any(map(spaced.search, pair.context))

        cases = (any(changes(p, n) for n in self.filled(p) if not n.isdigit()) for p in self._pairs)
        return fmean(cases) > 0.02


def _copied(pair: Pair) -> list[str]:
    said = set(NAME.findall(" ".join(pair.context)))
    return [word for word in NAME.findall(pair.reply) if word in said]


def _frame(pair: Pair) -> str:
    return _blanked(pair.reply, _copied(pair))


def _blanked(text: str, words: Sequence[str]) -> str:
    return renamed(text, dict.fromkeys(words, "\0"))
