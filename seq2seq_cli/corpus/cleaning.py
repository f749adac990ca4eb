"""From turns as a file has them to dialogues that can be learnt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from seq2seq_cli.corpus.dialogue import Dialogue
from seq2seq_cli.corpus.readers.findings import Finding, Note, RawDialogue
from seq2seq_cli.corpus.readers.speakers import BOTS, has_roles, speaker_named
from seq2seq_cli.errors import UserError
from seq2seq_cli.text.display import one_line
from seq2seq_cli.text.normalize import clean

EMPTY_SIDE = "Pairs skipped for an empty side"
_MOST_NAMED = 20


def cleaned(dialogue: RawDialogue) -> Iterator[Dialogue | Note]:
    """The stretches of a dialogue between its empty turns, which must not join their neighbours."""
    turns = tuple(map(clean, dialogue.turns))
    replies = range(1, len(turns)) if dialogue.replies is None else dialogue.replies
    if not replies:
        yield Note(dialogue.place, "Conversations skipped for having no reply to a prompt")
    elif all(turns):
        yield _dialogue(turns, replies)
    else:
        whole = {at for at in replies if turns[at - 1] and turns[at]}
        for _ in range(len(replies) - len(whole)):
            yield Note(dialogue.place, EMPTY_SIDE)
        for _, run in groupby(range(len(turns)), lambda at: bool(turns[at])):
            stretch = list(run)
            if kept := [at - stretch[0] for at in stretch if at in whole]:
                yield _dialogue(turns[stretch[0] : stretch[-1] + 1], kept)


def last_stretch(turns: Sequence[str]) -> tuple[str, ...]:
    """The cleaned turns that follow the last empty one."""
    return tuple(takewhile(bool, map(clean, reversed(turns))))[::-1]


def _dialogue(turns: tuple[str, ...], replies: Sequence[int]) -> Dialogue:
    return Dialogue(turns, None if len(replies) == len(turns) - 1 else tuple(replies))


class SpeakerChoice:
    """`data.speaker`: making a bot of one person's replies."""

    def __init__(self, speaker: str | None) -> None:
        self._speaker = speaker_named(speaker or "")
        self._heard: Counter[str] = Counter()

    def apply(self, finding: Finding) -> Finding:
        """The finding, with only the speaker's turns to be learnt if it is between named people."""
        if not (self._speaker and isinstance(finding, RawDialogue) and finding.speakers):
            return finding
        names = list(map(speaker_named, finding.speakers))
        is_with_bot = has_roles(set(names))
        if is_with_bot and self._speaker not in names:
            return finding  # such as the corrections and test data of that person's bot
        self._heard.update(names)
        replies = finding.replies
        if replies is None or (is_with_bot and self._speaker not in BOTS):
            replies = range(1, len(names))
        own = [at for at in replies if names[at] == self._speaker != names[at - 1]]
        return finding._replace(replies=own)

    def require_heard(self) -> None:
        if self._heard and self._speaker not in self._heard:
            names = ", ".join(name for name, _ in self._heard.most_common(_MOST_NAMED))
            problem = f"data.speaker is {self._speaker}, but nobody of that name speaks"
            raise UserError(one_line(f"{problem}. Set it to one of: {names}."))
