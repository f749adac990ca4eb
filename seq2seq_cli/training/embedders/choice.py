"""Which embedder a corpus gets."""

from collections.abc import Sequence

from seq2seq_cli.checkpoint import storage
from seq2seq_cli.checkpoint.container import Arrays
from seq2seq_cli.checkpoint.schema import Checkpoint
from seq2seq_cli.corpus.dialogue import Pair
from seq2seq_cli.errors import UserError
from seq2seq_cli.files import RunFolder
from seq2seq_cli.settings.draft import Draft
from seq2seq_cli.text.language import languages
from seq2seq_cli.training.progress import Observer

ENGLISH = "sentence-transformers/all-MiniLM-L12-v2"
QUICK_ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_MOST_FOR_THE_SLOWER = 20_000  # pairs
_ENGLISH_SHARE = 0.85  # of passages; names and jargon make a few look foreign


def choose_embedder(
    draft: Draft, pairs: Sequence[Pair], base: Checkpoint | None, observer: Observer
) -> Arrays:
    """Settle `embedder`, and give its parts; none for `none`."""
    asked = draft["embedder"]
    name = asked or suitable_embedder(pairs)
    if base and base.has_memory:
        its_own = base.trained_with["embedder"]
        is_outgrown = name == MULTILINGUAL and its_own in (ENGLISH, QUICK_ENGLISH)
        if asked == its_own or not (asked or is_outgrown):
            draft.choose(embedder=its_own)
            return base.embedder
    if name == "none":
        return {}
    from seq2seq_cli.training.embedders.fetching import Unreachable, fetch_embedder

    try:
        parts = fetch_embedder(name, observer)
    except Unreachable as error:
        if asked:
            advice = "Check its name and the network, or set embedder=none."
            raise UserError(f"{error} {advice}") from None
        name, parts = _at_hand(base, RunFolder(draft["output"]))
        instead = "the one that the old bot has" if parts else "none, so it will understand less"
        advice = "Once it can be reached, train again with --overwrite."
        observer.note(f"{error}\nTraining with {instead}. {advice}")
    draft.choose(embedder=name)
    return parts


def _at_hand(base: Checkpoint | None, run: RunFolder) -> tuple[str, Arrays]:
    """The embedder of the bot that is being fine-tuned or overwritten."""
    if not base and run.model and storage.is_checkpoint(run.model):
        base = storage.load(run.model)
    return (base.trained_with["embedder"], base.embedder) if base else ("none", {})


def suitable_embedder(pairs: Sequence[Pair]) -> str:
    for texts in ([pair.prompt for pair in pairs], list(dict.fromkeys(p.reply for p in pairs))):
        if (found := languages(texts))["en"] < _ENGLISH_SHARE * found.total():
            return MULTILINGUAL
    return ENGLISH if len(pairs) <= _MOST_FOR_THE_SLOWER else QUICK_ENGLISH
