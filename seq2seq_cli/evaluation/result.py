"""What an evaluation finds, and what each figure means."""

from typing import Any, NamedTuple

from pydantic import BaseModel


class Meaning(NamedTuple):
    title: str
    style: str  # a format specification
    explanation: str

    def show(self, value: float | None) -> str:
        return "–" if value is None else format(value, self.style)


MODEL_FIGURES = {
    "bits_per_byte": Meaning(
        "bits per byte", ".3f", "Surprise at the true replies. Lower is better; fair across models."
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
    reference: str
    reply: str
    confidence: float
    is_right: bool


class Evaluation(BaseModel):
    data: str  # which pairs were scored
    pairs: int
    trained_on: int  # how many of them the model was trained on
    recorded: bool = False  # measured in training, before the run went on to learn these pairs
    strategy: str
    figures: dict[str, float | None]  # by the keys of MODEL_FIGURES and REPLY_FIGURES
    baselines: dict[str, dict[str, float]]  # by name, then by the keys of REPLY_FIGURES
    examples: list[Example]

    @property
    def standing(self) -> str:
        """One sentence on how far these figures are held out."""
        if self.recorded and self.trained_on == 0:
            return "Recorded while these pairs were held out; the run then trained on them too."
        if self.trained_on == 0:
            return "Held out: none of these pairs was trained on."
        if self.trained_on == self.pairs:
            return "NOT held out: all of these pairs were trained on, so this measures recall."
        return (
            f"The model was trained on {self.trained_on:,} of these {self.pairs:,} pairs "
            "(ignoring case and punctuation), which flatters the figures."
        )

    def summary(self) -> dict[str, Any]:
        """What `evaluate --json` prints."""
        facts = self.model_dump(exclude={"figures", "baselines", "examples"})
        return facts | {
            "held_out": not self.trained_on,
            **self.figures,
            "baselines": self.baselines,
        }
