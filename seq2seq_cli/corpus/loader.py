"""From paths to a corpus: clean conversations, and an account of all that was left out."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

from seq2seq_cli.corpus.cleaning import SpeakerChoice, cleaned, last_stretch
from seq2seq_cli.corpus.dialogue import Dialogue, Pair
from seq2seq_cli.corpus.readers import formats
from seq2seq_cli.corpus.readers.discovery import Discovery
from seq2seq_cli.corpus.readers.findings import (
    Fallback,
    Finding,
    Findings,
    Format,
    Intent,
    Note,
    RawDialogue,
    RawPair,
)
from seq2seq_cli.corpus.readers.limits import MAX_INTENT_PAIRS
from seq2seq_cli.corpus.readers.partners import join_partners
from seq2seq_cli.corpus.readers.source import NotACorpus, Source
from seq2seq_cli.errors import UserError
from seq2seq_cli.settings.schema import DataSettings
from seq2seq_cli.text.display import one_line
from seq2seq_cli.text.normalize import clean

_FILES_NAMED = 8


@dataclass
class Corpus:
    dialogues: list[Dialogue] = field(default_factory=list)
    formats: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)  # by reason, as is first_places
    first_places: dict[str, str] = field(default_factory=dict)
    passed_over: dict[str, list[Path]] = field(default_factory=dict)
    fallback: str | None = None  # the corpus's own reply to a prompt that it does not know
    # The contexts of rows whose answer is empty, which in evaluation means "must decline".
    unanswered: list[tuple[str, ...]] = field(default_factory=list)

    @property
    def format(self) -> str:
        return ", ".join(dict.fromkeys(self.formats))

    @property
    def pair_count(self) -> int:
        return sum(len(dialogue.reply_places) for dialogue in self.dialogues)

    def pairs(self, context_turns: int = 1) -> list[Pair]:
        return [pair for one in self.dialogues for pair in one.pairs(context_turns)]

    def notices(self) -> list[str]:
        lines = [
            f"{reason}: {count:,}, first at {self.first_places[reason]}"
            for reason, count in self.counts.items()
        ]
        for reason, paths in self.passed_over.items():
            names = ", ".join(map(str, paths[:_FILES_NAMED]))
            rest = f" and {len(paths) - _FILES_NAMED:,} more" if paths[_FILES_NAMED:] else ""
            lines.append(f"Files passed over ({reason}): {names}{rest}")
        return [one_line(line) for line in lines]

    def extend(self, other: Corpus) -> None:
        self.dialogues += other.dialogues
        self.formats += other.formats
        self.counts.update(other.counts)
        for reason, place in other.first_places.items():
            self.first_places.setdefault(reason, place)
        self.fallback = self.fallback or other.fallback
        self.unanswered += other.unanswered

    def pass_over(self, path: Path, reason: str) -> None:
        self.passed_over.setdefault(reason, []).append(path)


def load_corpus(paths: Sequence[Path], settings: DataSettings, needs_pairs: bool = True) -> Corpus:
    """Read files, folders and archives.

    Finding no pair is an error, unless `needs_pairs` is off and there are unanswered prompts.
    """
    formats.require_known(settings.format)
    corpus = Corpus()
    loader = _Loader(corpus, settings.speaker)
    try:
        with Discovery(settings, corpus.pass_over) as discovery:
            sources = [source for path in paths for source in discovery.sources(path)]
            loader.read_all(join_partners(sources))
    except OSError as error:
        problem = f"this can't be read ({error.strerror}). Check the path and its permissions."
        raise UserError(f"{error.filename or paths[0]}: {problem}") from None
    if not corpus.dialogues and (needs_pairs or not corpus.unanswered):
        headline = (
            f"{', '.join(map(str, paths))}: no pairs were found"
            + (f" (read as {corpus.format})" if corpus.format else "")
            + ". The simplest corpus has a prompt, a tab and a reply on each line."
        )
        raise UserError("\n".join([headline, *corpus.notices(), *loader.refusals[:1]]))
    return corpus


class _Loader:
    """Adds what the readers find to a corpus."""

    def __init__(self, corpus: Corpus, speaker: str | None) -> None:
        self.corpus = corpus
        self.refusals: list[str] = []  # why files in a folder turned out to be no corpus
        self._speaker = SpeakerChoice(speaker)
        self._multiplied = 0  # the pairs that intents have made so far

    def read_all(self, sources: list[Source]) -> None:
        # In a folder of other data, Markdown is its documentation and Parquet a second copy.
        spares = list(filter(_is_spare, sources))
        marked = [(one, formats.marked_format(one)) for one in sources if not _is_spare(one)]
        # Any text can be read as bare lines, even the labels or remarks that come with a corpus.
        has_marked_file = any(mark and not source.is_named for source, mark in marked)
        is_alone, has_found_pairs = len(sources) == 1, False
        for source, mark in marked:
            if has_marked_file and not mark and not source.is_named:
                self.corpus.pass_over(source.path, "bare lines; name such a file to have it read")
            elif self._read(source, mark, is_alone) and not source.is_named:
                has_found_pairs = True
        for source in spares:
            if has_found_pairs:
                self.corpus.pass_over(source.path, "beside other data; name it to have it read")
            else:
                self._read(source, formats.marked_format(source), is_alone)
        self._speaker.require_heard()

    def _read(self, source: Source, mark: str | None, is_alone: bool) -> bool:
        """Add one source, and tell whether it had any pairs."""
        part = Corpus()
        try:
            for finding in self._bounded(source, formats.read(source, mark)):
                _add(part, source, self._speaker.apply(finding))
        except NotACorpus as refusal:
            if source.is_named:
                raise
            self.corpus.pass_over(source.path, "in no known format")
            self.refusals.append(str(refusal))
            return False
        if not (part.dialogues or part.unanswered or is_alone):
            self.corpus.pass_over(source.path, "no pairs")
        self.corpus.extend(part)
        return bool(part.dialogues)

    def _bounded(self, source: Source, findings: Findings) -> Findings:
        """The findings, held back until the pairs that their intents would make are counted."""
        held: list[Finding] = []
        for finding in findings:
            if isinstance(finding, Intent) and min(len(finding.prompts), len(finding.replies)) > 1:
                self._multiplied += len(finding.prompts) * len(finding.replies)
                if self._multiplied > MAX_INTENT_PAIRS:
                    raise source.error(
                        finding.place,
                        f"intents with several responses may make at most {MAX_INTENT_PAIRS:,} "
                        "pairs in all. Keep fewer responses for each.",
                    )
            if self._multiplied:
                held.append(finding)
            else:
                yield finding
        yield from held


def _is_spare(source: Source) -> bool:
    return not source.is_named and (source.is_markdown or source.suffix == ".parquet")


def _add(corpus: Corpus, source: Source, finding: Finding | Dialogue) -> None:
    match finding:
        case RawPair(place, prompt, reply):
            _add_pair(corpus, source, place, (prompt,), reply)
        case RawDialogue():
            for found in cleaned(finding):
                _add(corpus, source, found)
        case Dialogue():
            corpus.dialogues.append(finding)
        case Intent(place, prompts, replies, earlier):
            for prompt, reply in product(prompts, replies):
                _add_pair(corpus, source, place, (*earlier, prompt), reply)
        case Note(place, reason):
            corpus.counts[reason] += 1
            corpus.first_places.setdefault(reason, source.locate(place))
        case Fallback(text):
            corpus.fallback = corpus.fallback or clean(text) or None
        case Format(name):
            corpus.formats.append(name)


def _add_pair(
    corpus: Corpus, source: Source, place: str, context: Sequence[str], reply: str
) -> None:
    turns = (*map(clean, context), clean(reply))
    if len(turns) == 2 and all(turns):  # by far the commonest case
        corpus.dialogues.append(Dialogue(turns))
        return
    if not turns[-1] and (asked := last_stretch(context)):
        corpus.unanswered.append(asked)
    _add(corpus, source, RawDialogue(place, turns, (len(context),)))
