"""What an evaluation finds, and what each figure means."""

from typing import Any, NamedTuple

from pydantic import BaseModel

from seq2seq_cli.text.display import one_line, shortened

Figures = dict[str, float | None]


class Meaning(NamedTuple):
    title: str
    style: str  # a format specification
    explanation: str

    def show(self, value: float | None) -> str:
        return "–" if value is None else format(value, self.style)


ANSWER_FIGURES = {
    "right": Meaning("right", ".1%", "Questions that got their answer."),
    "wrong": Meaning("wrong", ".1%", "Questions that got another answer."),
    "declined": Meaning("declined", ".1%", "Questions that it had an answer to, but declined."),
    "made_up": Meaning("made up", ".1%", "Replies that are neither a taught answer nor a decline."),
    "off_topic_declined": Meaning(
        "off topic declined", ".1%", "Of the prompts with an empty answer, those declined."
    ),
    "best_right": Meaning("best answer right", ".1%", "What it would get right, never declining."),
}
MODEL_FIGURES = {
    "bits_per_byte": Meaning(
        "bits per byte",
        ".3f",
        "Surprise at the true replies; lower is better. A dash: they hold unknown words.",
    ),
    "shuffled_bits_per_byte": Meaning(
        "  with shuffled prompts", ".3f", "The gap to the line above is how much the prompt helps."
    ),
    "perplexity": Meaning(
        "perplexity", ".2f", "Choices a token. Comparable only under the same vocabulary."
    ),
    "hits_at_1": Meaning(
        "hits@1 of 20", ".1%", "How often it prefers the true reply to 19 others. Chance is 5%."
    ),
    "fallback_share": Meaning("fallbacks", ".1%", "Prompts that it declined to answer."),
}
REPLY_FIGURES = {
    "exact_match": Meaning("exact match", ".1%", "Replies identical to one given for that prompt."),
    "word_f1": Meaning("word F1", ".1%", "Words shared with the true reply."),
    "bleu": Meaning(
        "BLEU", ".2f", "Phrases shared with the true reply, 0 to 100. Low in open talk."
    ),
    "chrf": Meaning("chrF", ".1f", "Letter groups shared with the true reply, 0 to 100."),
    "distinct_1": Meaning("distinct-1", ".3f", "Different words among all its words: variety."),
    "distinct_2": Meaning("distinct-2", ".3f", "The same for pairs of words."),
    "commonest_reply_share": Meaning(
        "commonest reply", ".1%", "Prompts that get its favourite reply. High means dull."
    ),
    "echo_share": Meaning("echoes", ".1%", "Replies that only repeat the prompt."),
    "reply_words": Meaning("words a reply", ".1f", "The average length."),
}


class Example(NamedTuple):
    context: tuple[str, ...]
    reference: str  # empty if the prompt should be declined
    reply: str
    confidence: float
    is_right: bool
    declined: bool = False
    best: str = ""  # its best reply, given or not
    best_is_right: bool = False
    question: str | None = None  # the nearest taught one
    is_taught: bool = False  # the prompt is a taught question, which is never declined

    def declines_at(self, threshold: float) -> bool:
        return self.confidence < threshold and not self.is_taught


class Confusion(NamedTuple):
    wanted: str
    given: str
    times: int


class HalfwayRecord(BaseModel):
    """A run's held-out-figures.json."""

    figures: Figures


class Evaluation(BaseModel):
    data: str  # which pairs were scored
    kind: str
    pairs: int
    off_topic: int  # the prompts, beside those pairs, that should be declined
    trained_on: int  # how many of the pairs the model was trained on
    left_out: bool = False  # whether they are its own, each taken out of its memory to be asked
    halfway_exact_match: float | None = None  # what they got before the run went on to learn them
    strategy: str
    figures: Figures
    baselines: dict[str, dict[str, float]] = {}  # by name, then as `figures`
    trade_off: list[Figures] = []
    confusions: list[Confusion] = []
    examples: list[Example]

    @property
    def meanings(self) -> dict[str, Meaning]:
        """The figures that matter for this kind of bot."""
        return ANSWER_FIGURES if self.kind == "answers" else REPLY_FIGURES | MODEL_FIGURES

    @property
    def compared(self) -> dict[str, dict[str, float]]:
        """The baselines that have those figures."""
        first = next(iter(self.meanings))
        return {name: figures for name, figures in self.baselines.items() if first in figures}

    @property
    def baselines_explained(self) -> str:
        if self.kind == "answers":
            return "The lookup answers the taught question that is spelt most like the prompt."
        return "Baselines: the true replies; those shuffled; the prompt; one commonest reply."

    @property
    def further_tables(self) -> list[tuple[str, list[str], list[list[str]]]]:
        """A question bot's, each as its title, heading and rows."""
        shown = {k: ANSWER_FIGURES[k] for k in ("right", "wrong", "declined", "off_topic_declined")}
        titles = [meaning.title for meaning in shown.values()]
        trades = [
            [f"{row['threshold']:g}", *(meaning.show(row[key]) for key, meaning in shown.items())]
            for row in self.trade_off
            if self.trained_on < self.pairs + self.off_topic  # a taught question is never declined
        ]
        confused = [
            [str(c.times), shortened(c.wanted, 70), shortened(c.given, 70)] for c in self.confusions
        ]
        tables = [
            ("At each decoding.fallback_threshold", ["threshold", *titles], trades),
            ("The answers most confused", ["times", "wanted", "its best"], confused),
        ]
        return [table for table in tables if table[2]]

    @property
    def scope(self) -> str:
        to_decline = f" and {self.off_topic:,} prompts to decline" if self.off_topic else ""
        decoded = f", decoded by {self.strategy}" if self.kind != "answers" else ""
        return f"{self.pairs:,} pairs{to_decline} from {one_line(self.data)}{decoded}."

    @property
    def standing(self) -> str:
        """How far these figures are held out."""
        if self.left_out and not self.trained_on:
            return "Held out: each question was taken out of the bot's memory, and then asked."
        if self.trained_on == 0:
            return "Held out: none of these pairs was trained on."
        if self.trained_on < self.pairs:
            return (
                f"The model was trained on {self.trained_on:,} of these {self.pairs:,} pairs "
                "(ignoring case and punctuation), which flatters the figures."
            )
        recall = "NOT held out: all of these pairs were trained on, so this measures recall."
        if (earlier := self.halfway_exact_match) is None:
            return f"{recall} Give it other prompts with --data."
        return f"{recall} Halfway through training, before it learnt them, it got {earlier:.1%}."

    def summary(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        facts = self.model_dump(exclude={"figures", "confusions", "examples"})
        confusions = [confusion._asdict() for confusion in self.confusions]
        return {**self.figures, "held_out": not self.trained_on, **facts, "confusions": confusions}
