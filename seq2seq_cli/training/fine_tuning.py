"""What a run takes over from the model that it starts from."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from seq2seq_cli.bot.corrections import read_log
from seq2seq_cli.checkpoint import storage
from seq2seq_cli.checkpoint.schema import Checkpoint, Correction
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.files import corrections_log, find_model
from seq2seq_cli.settings.asked import (
    LIFETIMES,
    Settings,
    checked,
    given,
    require_changeable,
    within,
)
from seq2seq_cli.settings.draft import Draft
from seq2seq_cli.settings.schema import Occasion
from seq2seq_cli.text.display import shortened
from seq2seq_cli.text.normalize import context_key
from seq2seq_cli.training.dataset import Dataset
from seq2seq_cli.training.progress import Observer


def earlier_model(asked: Settings) -> tuple[Checkpoint | None, list[Pair]]:
    """The model to fine-tune, if any, and the pairs that it should not forget."""
    if not (path := asked.get("training.start_from")):
        return None, []
    if asked.get("training.rehearse") is False:
        return storage.load(find_model(path)), []
    return storage.load_with_examples(find_model(path))


def inherited(base: Checkpoint, asked: Settings) -> Settings:
    before = checked(base.settings)
    if "kind" not in base.trained_with and asked.get("training.rehearse") is not False:
        del before["kind"]  # it was never chosen, and now there are examples to choose it by
    advice = "Fine-tuning keeps the network and vocabulary: leave that out, or drop --from."
    require_changeable(asked, before, Occasion.FINE_TUNING, advice)
    kept = {key: value for key, value in before.items() if LIFETIMES[key].is_inherited}
    del kept["decoding.max_tokens"]  # the new replies may be longer
    return kept | given(asked) | within(asked, "decoding")


def lessons(base: Checkpoint, draft: Draft) -> list[Correction]:
    """What it was taught in the chat. Only a question bot's file is sure to hold all of it."""
    if not draft["training.rehearse"]:
        return []
    log = corrections_log(find_model(draft["training.start_from"]))
    return base.corrections + ([] if base.kind == "answers" else read_log(log))


def with_replacements(
    dataset: Dataset, base: Checkpoint, earlier: Sequence[Pair], draft: Draft, observer: Observer
) -> tuple[Dataset, dict[str, str]]:
    """Settle what becomes of the answers whose questions have been given new ones.

    Also gives those that must never be said again, each with what is said in its place.
    """
    new_replies = defaultdict(list)
    for pair in dataset.pairs:
        new_replies[context_key(pair.context)].append(pair.reply)
    retaught = ((pair, new_replies.get(context_key(pair.context))) for pair in earlier)
    outdated = {pair.reply: new[0] for pair, new in retaught if new and pair.reply not in new}
    taught = {pair.reply for pair in dataset.pairs}
    still_given = Counter(pair.reply for pair in dataset.earlier if pair.reply in outdated)
    if draft["training.replace_answers"]:
        renewed = (Pair(turns, outdated.get(reply, reply)) for turns, reply in dataset.earlier)
        dataset, still_given = replace(dataset, earlier=list(renewed)), Counter()
    elif base.kind == "conversation":  # there a reply belongs to no one prompt
        outdated, still_given = {}, Counter()
    if still_given:
        [(answer, count)] = still_given.most_common(1)
        observer.note(
            f"Old answers that other questions still get: {len(still_given):,}, such as "
            f"“{shortened(answer, 50)}” ({count:,}). If they are out of date, "
            "add --set training.replace_answers=true to replace them everywhere."
        )
    gone = {old: new for old, new in outdated.items() if old not in still_given}
    before = {old: gone.get(new, new) for old, new in base.learnt.replaced.items()}
    return dataset, {old: new for old, new in (before | gone).items() if old not in taught}
