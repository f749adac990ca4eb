"""Every setting: its range, its meaning, and when it may change.

A `Plan` holds them with none left open. One marked AUTOMATIC has no default: unless it is asked
for, training chooses it to suit the corpus and the budget.
"""

import codecs
import os.path
from enum import IntEnum
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

AUTOMATIC = ...
MIN_SUBWORDS = 270  # 256 bytes, the special tokens and a few characters


class Occasion(IntEnum):
    """The times at which settings are given, from those that allow most changes to the fewest."""

    NEW_BOT = 0
    FINE_TUNING = 1
    RESUMING = 2
    CHAT = 3


class Lifetime(NamedTuple):
    """Marks a setting. Call it in place of pydantic's `Field`."""

    changes_until: Occasion
    is_inherited: bool  # whether fine-tuning starts from the earlier model's value

    def __call__(self, default: Any, meaning: str, **limits: Any) -> Any:
        field = Field(default, description=meaning, **limits)
        field.metadata.append(self)
        return field


fixed = Lifetime(Occasion.NEW_BOT, is_inherited=True)
per_run = Lifetime(Occasion.FINE_TUNING, is_inherited=False)
handed_on = Lifetime(Occasion.FINE_TUNING, is_inherited=True)
adjustable = Lifetime(Occasion.RESUMING, is_inherited=False)
lasting = Lifetime(Occasion.RESUMING, is_inherited=True)
live = Lifetime(Occasion.CHAT, is_inherited=True)


def _require_encoding(name: str) -> str:
    try:
        "".encode(codecs.lookup(name).name)
    except LookupError:
        raise ValueError("must name a text encoding, such as utf-8, cp1252 or gbk") from None
    return name


def _require_run(length: int) -> int:
    if length == 1:
        raise ValueError("must be at least 2, or 0 for no limit")
    return length


UserPath = Annotated[Path, AfterValidator(lambda path: Path(os.path.expanduser(path)))]  # noqa: PTH111
Paths = Annotated[
    tuple[UserPath, ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str | Path) else given or ()),
]
Encoding = Annotated[str, AfterValidator(_require_encoding)]
RunLength = Annotated[int, Field(ge=0), AfterValidator(_require_run)]
Count = Annotated[int, Field(ge=1, le=10**12)]
Kind = Literal["answers", "conversation", "compose"]
Strategy = Literal["auto", "greedy", "beam", "sample", "rank"]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)


class DataSettings(Section):
    train: Paths = adjustable((), "The corpus: a file, folder or archive, or a list of them.")
    valid: Paths = adjustable((), "Held-out data to watch in training; else split off `train`.")
    test: Paths = adjustable((), "Held-out data for `evaluate`.")
    format: str = adjustable("auto", "The corpus format; `auto` recognises it.")
    encoding: Encoding = adjustable("utf-8", "The text encoding of the corpus files.")
    prompt_column: str | None = adjustable(None, "The column or key that holds prompts.")
    reply_column: str | None = adjustable(None, "The column or key that holds replies.")
    speaker: str | None = adjustable(None, "In a chat, learn only this person's replies.")
    download_from: str | None = adjustable(None, "Where to get the corpus, shown if it is missing.")
    keep_text: bool = handed_on(True, "Keep the corpus's text in the bot, to answer from.")
    context_turns: int = handed_on(1, "Turns the encoder reads, the prompt included.", ge=1, le=64)
    max_prompt_tokens: int = lasting(256, "A longer prompt keeps its end.", ge=2, le=4096)
    max_reply_tokens: int | None = lasting(
        None, "A longer training reply keeps its start.", ge=2, le=4096
    )


class VocabularySettings(Section):
    kind: Literal["subword", "word", "char"] = fixed("subword", "What a token is.")
    size: int = fixed(AUTOMATIC, "The most tokens it may hold.", ge=8, le=200_000)
    fold_prompts: bool = fixed(AUTOMATIC, "Ignore case and spacing in prompts.")
    whole_replies: bool = fixed(AUTOMATIC, "Give each recurring reply a token of its own.")
    spaced_punctuation: bool = fixed(AUTOMATIC, "The corpus writes `Well , fine .`")


class ModelSettings(Section):
    hidden_size: int = fixed(AUTOMATIC, "The width of embeddings and states.", ge=2, le=65536)
    layers: int = fixed(1, "GRU layers in the encoder, and in the decoder.", ge=1, le=64)
    attention: Literal["dot", "general", "concat", "none"] = fixed(
        "general", "How the decoder scores the prompt's states."
    )
    bidirectional: bool = fixed(True, "Read the prompt in both directions.")
    directions: Literal["join", "sum"] = fixed(
        "join", "Join two half-width directions, or sum two of full width."
    )
    input_feeding: bool = fixed(False, "Feed each attentional state into the next step.")
    dropout: float = lasting(AUTOMATIC, "The share of units dropped in training.", ge=0, lt=1)
    tie_embeddings: bool = fixed(True, "Use the embedding table as the output layer.")
    normalize: bool = fixed(True, "Scale embeddings and scores; LayerNorm before the output.")
    spelling_buckets: int = fixed(
        AUTOMATIC, "Rows for hashed letter groups of the prompt; 0 for none.", ge=0, le=2**22
    )
    bigrams: int = fixed(AUTOMATIC, "Common token pairs with own vectors.", ge=0, le=2**22)
    mentions: bool = fixed(AUTOMATIC, "Favour the rare tokens that the prompt holds.")
    copying: bool = fixed(AUTOMATIC, "Point at the prompt's tokens, to copy them exactly.")
    pooling: bool = fixed(AUTOMATIC, "Add the prompt's peak states to the decoder's start.")


class TrainingSettings(Section):
    max_minutes: float | None = adjustable(None, "Time for the whole command.", gt=0, le=1e6)
    max_epochs: Count | None = adjustable(None, "Passes over the training pairs.")
    max_steps: Count | None = adjustable(None, "Optimizer steps.")
    enough_steps: Count = adjustable(AUTOMATIC, "Where a run in minutes ends early.")
    batch_tokens: Count | None = adjustable(None, "Tokens a batch, on each pair's longer side.")
    batch_size: Count | None = adjustable(None, "Pairs a batch, in place of `batch_tokens`.")
    optimizer: Literal["muon", "adam"] = handed_on("muon", "Muon on the matrices, or Adam on all.")
    learning_rate: float = adjustable(AUTOMATIC, "The schedule's peak.", gt=0, le=1e4)
    weight_decay: float = adjustable(AUTOMATIC, "Decoupled weight decay.", ge=0, le=1e4)
    weight_dropout: float = adjustable(AUTOMATIC, "Recurrent weights dropped a step.", ge=0, lt=1)
    clip_norm: float = adjustable(1.0, "The largest gradient norm.", gt=0, le=1e30)
    softmax: Literal["sampled", "exact"] = adjustable(AUTOMATIC, "The softmax used to learn.")
    learn_every_pair: bool = per_run(AUTOMATIC, "Finish on all pairs and keep the final model.")
    prompt_noise: float = lasting(AUTOMATIC, "The share of prompts mistyped.", ge=0, le=1)
    word_dropout: float = lasting(AUTOMATIC, "Words lost from a mistyped prompt.", ge=0, lt=1)
    adversarial: float = lasting(AUTOMATIC, "How hard prompts are nudged to mislead.", ge=0, le=1)
    nonsense_prompts: float = lasting(AUTOMATIC, "The share made nonsense.", ge=0, lt=1)
    invented_names: float = lasting(AUTOMATIC, "The share whose names are swapped.", ge=0, le=1)
    empty_prompts: float = adjustable(0.03, "The share left empty, to learn p(reply).", ge=0, lt=1)
    start_from: UserPath | None = adjustable(None, "A checkpoint to fine-tune, as `--from`.")
    rehearse: bool = per_run(True, "With --from, mix in what the earlier model was taught.")
    replace_answers: bool = per_run(False, "With --from, a new answer ousts the old everywhere.")
    device: Literal["auto", "cpu", "cuda", "mps"] = adjustable("auto", "`auto` prefers CUDA.")
    precision: Literal["float32", "bfloat16"] = adjustable(AUTOMATIC, "Of training's products.")
    validations: int = adjustable(AUTOMATIC, "How often a run is measured.", ge=1, le=10_000)
    save_seconds: float = adjustable(30, "Time between saves.", gt=0)
    tensorboard: bool = adjustable(False, "Also log to the run's tensorboard/ folder.")


class DecodingSettings(Section):
    strategy: Strategy = live("auto", "`auto` is what suits the kind of bot.")
    beam_size: int = live(5, "The width of beam search.", ge=1, le=10_000)
    length_penalty: float = live(0.0, "Beam scores are log p / length^this.", ge=0, le=4)
    max_tokens: int = live(AUTOMATIC, "The longest reply.", ge=1, le=8192)
    min_tokens: int = live(1, "The shortest reply.", ge=1, le=8192)
    no_repeat_ngram: RunLength | None = live(None, "Bar repeats of this many tokens; 0 is off.")
    temperature: float = live(0.85, "Below 1 samples more safely.", gt=0, le=100)
    top_k: int = live(20, "Sample among this many tokens; 0 for all.", ge=0)
    top_p: float = live(0.95, "Sample within this much probability.", gt=0, le=1)
    candidates: int | None = live(None, "`rank` weighs 16 samples, or 5 recalled.", ge=1, le=1000)
    prior_weight: float = live(0.6, "How much `rank` penalises generic replies.", ge=0, le=2)
    length_bonus: float = live(0.55, "How much `rank` favours full sentences.", ge=0, le=10)
    seed: int = live(0, "Seeds sampling, together with the prompt.", ge=0)
    fallback: str | None = live(None, "The reply when confidence is low.", min_length=1)
    fallback_threshold: float | None = live(None, "Low means below this.", ge=0, le=1)


class Plan(Section):
    output: UserPath | None = adjustable(None, "The run folder; else runs/ plus a name.")
    kind: Kind = fixed(AUTOMATIC, "What sort of bot it is.")
    embedder: str = per_run(
        AUTOMATIC, "A sentence model's hub name or folder, or `none`.", min_length=1
    )
    seed: int = per_run(1, "Seeds the split, the weights and the batches.", ge=0, lt=2**63)
    data: DataSettings
    vocabulary: VocabularySettings
    model: ModelSettings
    training: TrainingSettings
    decoding: DecodingSettings
