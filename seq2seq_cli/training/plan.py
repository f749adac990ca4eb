"""The automatic choices: settings left open are sized to the corpus and the budget."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

import psutil
import torch

from seq2seq_cli.config import MIN_SUBWORDS, Config, chosen
from seq2seq_cli.corpus.conversation import Pair
from seq2seq_cli.corpus.split import reply_fingerprint
from seq2seq_cli.errors import UserError
from seq2seq_cli.text.spacing import has_spaced_punctuation
from seq2seq_cli.text.spellers import learn_speller
from seq2seq_cli.text.tokenizer import as_read
from seq2seq_cli.text.vocabulary import Vocabulary
from seq2seq_cli.training.lessons import Examples
from seq2seq_cli.training.material import Material
from seq2seq_cli.training.workers import has_fast_bfloat16

SMALL_CORPUS = 10_000  # pairs; up to here, every one is learnt
SMALL_CORPUS_WITH_VALID = 2_500  # whoever gives data.valid wants unseen prompts served sooner
_SAMPLED_PAIRS = 30_000
_MOST_WHOLE_REPLIES = 5_000


def plan_purpose(config: Config, material: Material) -> Config:
    limit = SMALL_CORPUS_WITH_VALID if config.data.valid else SMALL_CORPUS
    return _fill(config, "training", learn_every_pair=len(material.pairs) <= limit)


def plan_vocabulary(config: Config, material: Material) -> tuple[Config, Vocabulary]:
    pairs = _sample([material.pairs[at] for at in material.train])
    config = _fill(
        config,
        "vocabulary",
        fold_prompts=_teaches_answers(config, material)
        and _folding_is_safe(config, material.pairs),
        whole_replies=config.vocabulary.kind == "subword" and _has_few_replies(material.pairs),
        spaced_punctuation=has_spaced_punctuation(pair.reply for pair in pairs[:5000]),
    )
    kind = config.vocabulary.kind
    if kind != "subword":  # these can't spell what they don't list, so they must see every pair
        learns_split = config.training.learn_every_pair
        pairs = material.pairs if learns_split else [material.pairs[at] for at in material.train]
    texts = _texts(config, pairs)
    merges = (1.9 if _teaches_answers(config, material) else 4.0) * sum(map(len, texts)) ** 0.5
    characters = min(len(set("".join(texts))), 4500)
    subwords = MIN_SUBWORDS + characters * 4 // 3 + int(merges)
    config = _fill(config, "vocabulary", size=subwords if kind == "subword" else 20_000)
    speller = learn_speller(kind, texts, chosen(config.vocabulary.size))
    recurring = _commonest([material.pairs[at].reply for at in material.train], at_least=2)
    return config, Vocabulary(speller, recurring if config.vocabulary.whole_replies else [])


def grown_vocabulary(config: Config, material: Material, base: Vocabulary) -> Vocabulary:
    """For fine-tuning: `base`, with what the new pairs need."""
    whole = dict.fromkeys(base.whole_replies)
    if whole:  # that network has had little practice in spelling
        replies = [material.pairs[at].reply for at in material.train]
        whole |= dict.fromkeys(_commonest(replies, at_least=1 if len(replies) < 1000 else 2))
    return Vocabulary(base.speller.extended(_texts(config, material.pairs)), list(whole))


def plan_training(config: Config, examples: Examples, device: torch.device) -> Config:
    is_fast = has_fast_bfloat16(device)
    longest_reply = int(examples.replies.lengths.max())
    config = _fill(config, "decoding", max_tokens=min(max(32, longest_reply + 8), 8192))
    config = _fill(
        config,
        "training",
        precision="bfloat16" if is_fast else "float32",
        softmax="sampled" if device.type == "cpu" else "exact",
    )
    tokens = int(examples.lengths[examples.rows(with_split=True)].sum())
    if _teaches_answers(config, examples.material):
        config = _plan_answers(config, examples, tokens)
    else:
        speed = 20.0 if device.type == "cuda" else 2.2 if is_fast else 1.0
        config = _plan_conversation(config, examples, tokens, speed)
    training = config.training
    steps = training.max_steps or chosen(training.enough_steps)
    return _fill(config, "training", validations=max(2, min(10, round(steps / 800))))


def _plan_answers(config: Config, examples: Examples, tokens: int) -> Config:
    """Each prompt has a right reply, to be given however the prompt is worded."""
    pairs = examples.pairs
    is_closed = _has_few_replies(pairs)
    is_tuning = config.training.start_from is not None
    config = _fill(
        config,
        "model",
        hidden_size=128 if is_closed or tokens < 10_000 else 256,
        dropout=0.25 if is_closed else 0.05,
        spelling_buckets=min(2**14, 2 ** max(10, round(math.log2(tokens)))),
        bigrams=0,
        pooling=is_closed,
    )
    config = _with_batch(config, max(200, min(900 if is_closed else 1500, tokens // 8)))
    epochs = 6 if is_tuning and examples.material.rehearsed else 30 if is_closed else 60
    return _fill(
        config,
        "training",
        max_minutes=None if config.training.counts_steps else max(2.5, len(pairs) / 10_000),
        enough_steps=_steps(config, examples, tokens, epochs, at_least=400),
        learning_rate=_rate(config, 0.004 if is_tuning else 0.01),
        weight_decay=0.1 if is_closed else 0.01,
        prompt_noise=0.6 if is_closed else 0.3,
        word_dropout=0.15 if is_closed else 0.0,
        adversarial=0.08 if is_closed else 0.0,
        nonsense_prompts=0.04,
    )


def _plan_conversation(config: Config, examples: Examples, tokens: int, speed: float) -> Config:
    """Too many pairs to learn by heart: aim at the best replies to unseen prompts."""
    training = config.training
    minutes = 10.0 if training.counts_steps else training.max_minutes or 10.0
    work = minutes * speed  # in minutes of a two-core laptop
    width = min(160 * work**0.22, 2.6 * tokens ** (1 / 3) + 40)
    config = _fill(
        config,
        "model",
        hidden_size=64 * max(2, round(width / 64)),
        spelling_buckets=0,
        pooling=False,
        bigrams=min(2**14, tokens // 80),
    )
    config = _with_batch(config, min(3000, max(500, tokens // 100), int(1100 * work**0.3)))

    tokens_a_minute = 1.3e6 * speed * (256 / chosen(config.model.hidden_size)) ** 1.3
    steps_an_epoch = _steps(config, examples, tokens, epochs=1)
    if training.counts_steps:
        epochs = training.max_epochs or chosen(training.max_steps) / steps_an_epoch
    else:
        epochs = min(25, minutes * tokens_a_minute / tokens)
    # The more often a pair is seen, the more it takes to keep it from being learnt by heart.
    restraint = round(min(0.3, max(0.0, 0.09 * math.log2(max(epochs, 1) / 2))), 2)
    config = _fill(config, "model", dropout=restraint)
    is_tuning = training.start_from is not None
    enough = _steps(config, examples, tokens, epochs=6 if is_tuning else 25, at_least=400)
    steps = min(enough, epochs * steps_an_epoch)
    return _fill(
        config,
        "training",
        max_minutes=None if training.counts_steps else minutes,
        enough_steps=enough,
        validations=max(2, min(10, round(steps / 800))),
        learning_rate=_rate(config, 0.004 if is_tuning else 0.01),
        weight_decay=0.15,
        prompt_noise=0.0,
        word_dropout=0.0,
        adversarial=0.0,
        nonsense_prompts=0.0,
    )


def reply_shares(config: Config, pairs: Sequence[Pair]) -> dict[int, float]:
    """A prompt with four taught replies gives each a quarter, however sure the model is."""
    if len(pairs) > SMALL_CORPUS and not _has_few_replies(pairs):
        return {}
    contexts = [tuple(as_read(turn, config.vocabulary) for turn in pair.context) for pair in pairs]
    asked = Counter(contexts)
    shares = defaultdict(list)
    for (context, reply), count in Counter(
        zip(contexts, (p.reply for p in pairs), strict=True)
    ).items():
        shares[reply].append(count / asked[context])
    return {
        reply_fingerprint(r): fmean(parts) for r, parts in shares.items() if fmean(parts) < 0.95
    }


def require_memory(config: Config, vocabulary_size: int) -> None:
    model, width = config.model, chosen(config.model.hidden_size)
    rows = (
        vocabulary_size * (1 if model.tie_embeddings else 2)
        + chosen(model.spelling_buckets)
        + chosen(model.bigrams)
    )
    weights = rows * width + (12 * model.layers + 3) * width**2
    # Weight, gradient and optimizer state, and their copies while a checkpoint is written.
    needed, present = 32 * weights, psutil.virtual_memory().total
    if needed > present:
        raise UserError(
            f"This network needs about {needed / 2**30:,.0f} GB of memory to train, and the "
            f"machine has {present / 2**30:,.0f} GB. Lower model.hidden_size or model.layers."
        )


def _teaches_answers(config: Config, material: Material) -> bool:
    return bool(config.training.learn_every_pair) or _has_few_replies(material.pairs)


def _has_few_replies(pairs: Sequence[Pair]) -> bool:
    """Many wordings for each reply, as in a list of questions and answers."""
    return 3 * len({pair.reply for pair in pairs}) <= len({pair.prompt for pair in pairs})


def _folding_is_safe(config: Config, pairs: Sequence[Pair]) -> bool:
    """Whether hardly any prompts differ only in case or spacing and yet have other replies."""
    folding = config.vocabulary.model_copy(update={"fold_prompts": True})
    replies = defaultdict(set)
    for pair in pairs:
        replies[pair.prompt].add(pair.reply)
    merged: dict[str, set[str]] = {}
    clashes = sum(
        merged.setdefault(as_read(prompt, folding), own).isdisjoint(own)
        for prompt, own in replies.items()
    )
    return clashes <= 0.005 * len(replies)


def _texts(config: Config, pairs: Sequence[Pair]) -> list[str]:
    prompts = [as_read(pair.prompt, config.vocabulary) for pair in pairs]
    replies = [pair.reply for pair in pairs]
    return prompts + (list(dict.fromkeys(replies)) if config.vocabulary.whole_replies else replies)


def _commonest(replies: Sequence[str], at_least: int) -> list[str]:
    counts = Counter(replies).most_common(_MOST_WHOLE_REPLIES)
    return [reply for reply, count in counts if count >= at_least]


def _sample(pairs: list[Pair]) -> list[Pair]:
    return pairs[:: -(-len(pairs) // _SAMPLED_PAIRS)]


def _with_batch(config: Config, tokens: int) -> Config:
    return config if config.training.batch_size else _fill(config, "training", batch_tokens=tokens)


def _steps(config: Config, examples: Examples, tokens: int, epochs: int, at_least: int = 1) -> int:
    training = config.training
    if training.batch_size:
        batches = len(examples.rows(with_split=True)) / training.batch_size
    else:
        batches = tokens / chosen(training.batch_tokens)
    return max(at_least, epochs * math.ceil(batches))


def _rate(config: Config, with_muon: float) -> float:
    return with_muon if config.training.optimizer == "muon" else with_muon / 5


def _fill(config: Config, section: str, **defaults: object) -> Config:
    return config.model_copy(update={section: getattr(config, section).with_defaults(**defaults)})
