"""Choosing and learning the vocabulary that suits a corpus."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.settings.draft import Draft
from seq2seq_cli.settings.schema import MIN_SUBWORDS
from seq2seq_cli.text.names import renamed
from seq2seq_cli.text.samples import evenly
from seq2seq_cli.text.segmenters import learn_segmenter
from seq2seq_cli.text.spacing import has_spaced_punctuation
from seq2seq_cli.text.tokenizer import PromptForm
from seq2seq_cli.text.vocabulary import Vocabulary
from seq2seq_cli.training.dataset import Dataset

_SAMPLED_PAIRS = 30_000
_MOST_WHOLE_REPLIES = 5_000
_PAIRS_WITH_NO_CLASH = 2_500  # above this, folding may cost one pair in 200


def prompt_form(draft: Draft) -> PromptForm:
    return PromptForm(
        draft["data.context_turns"],
        draft["data.max_prompt_tokens"],
        draft["vocabulary.fold_prompts"],
        draft["vocabulary.spaced_punctuation"],
    )


def choose_vocabulary(draft: Draft, dataset: Dataset, by_heart: bool) -> None:
    pairs, is_subword = _sample(dataset), draft["vocabulary.kind"] == "subword"
    draft.choose(
        "vocabulary",
        fold_prompts=by_heart and _folding_is_safe(dataset.pairs),
        whole_replies=is_subword and dataset.has_few_replies,
        spaced_punctuation=has_spaced_punctuation(pair.reply for pair in pairs[:5000]),
    )
    texts = _texts(draft, pairs)
    merges = (1.9 if by_heart else 4.0) * sum(map(len, texts)) ** 0.5
    characters = min(len(set("".join(texts))), 4500)
    subwords = MIN_SUBWORDS + characters * 4 // 3 + int(merges)
    draft.choose("vocabulary", size=subwords if is_subword else 20_000)


def learn_vocabulary(
    draft: Draft, dataset: Dataset, whole_replies: Sequence[str], base: Vocabulary | None
) -> Vocabulary:
    """In fine-tuning: `base`, with what the new pairs need."""
    if base:
        whole = dict.fromkeys([*base.whole_replies, *whole_replies])
        return Vocabulary(base.segmenter.extended(_texts(draft, dataset.pairs)), list(whole))
    kind, pairs = draft["vocabulary.kind"], _sample(dataset)
    if kind != "subword":  # these can't spell what they don't list, so they must see every pair
        trained = [dataset.pairs[at] for at in dataset.train]
        pairs = dataset.pairs if draft["training.learn_every_pair"] else trained
    texts, splits_spaces = _texts(draft, pairs), False
    if draft["training.invented_names"]:
        # A name must be the same tokens in prompt and reply, so none may merge with a neighbour.
        gaps = dict.fromkeys(dataset.slots.fillers, " ")
        texts = [renamed(text, gaps) for text in texts]
        splits_spaces = dataset.slots.change_spacing()
    segmenter = learn_segmenter(kind, texts, draft["vocabulary.size"], splits_spaces)
    return Vocabulary(segmenter, whole_replies)


def recurring_replies(draft: Draft, dataset: Dataset, at_least: int) -> list[str]:
    pairs = (dataset.pairs[at] for at in dataset.train)
    copies = draft["training.invented_names"]
    counts = Counter(pair.reply for pair in pairs if not (copies and dataset.slots.filled(pair)))
    return [reply for reply, count in counts.most_common(_MOST_WHOLE_REPLIES) if count >= at_least]


def _sample(dataset: Dataset) -> list[Pair]:
    return [dataset.pairs[at] for at in dataset.train[evenly(len(dataset.train), _SAMPLED_PAIRS)]]


def _folding_is_safe(pairs: Sequence[Pair]) -> bool:
    """Whether hardly any prompts differ only in case or spacing and yet have other replies."""
    replies = defaultdict(set)
    for pair in pairs:
        replies[pair.prompt].add(pair.reply)
    merged: dict[str, set[str]] = {}
    folded = PromptForm(is_folded=True).normalized
    clashes = sum(
        merged.setdefault(folded(prompt), own).isdisjoint(own) for prompt, own in replies.items()
    )
    return clashes <= (0.005 * len(replies) if len(pairs) > _PAIRS_WITH_NO_CLASH else 0)


def _texts(draft: Draft, pairs: Sequence[Pair]) -> list[str]:
    prompts = list(map(prompt_form(draft).normalized, (pair.prompt for pair in pairs)))
    replies = [pair.reply for pair in pairs]
    return prompts + (
        list(dict.fromkeys(replies)) if draft["vocabulary.whole_replies"] else replies
    )
