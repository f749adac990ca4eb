"""`seq2seq inspect`: what was understood of a corpus."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from seq2seq_cli.cli.options import AsJson, Assignments, settings_from
from seq2seq_cli.cli.output import notice, print_json
from seq2seq_cli.errors import UserError
from seq2seq_cli.text.display import one_line, shortened

_BAR_WIDTH = 20
_TEXT_WIDTH = 90


def inspect(
    paths: Annotated[
        list[Path],
        typer.Argument(metavar="PATH...", help="A file, folder, .zip or .gz; or several."),
    ],
    as_json: AsJson = False,
    as_pairs: Annotated[
        bool, typer.Option("--pairs", help="Print every pair as prompt<TAB>reply.")
    ] = False,
    assignments: Assignments = None,
) -> None:
    """Show how a corpus is read: its format, its pairs, and what was skipped.

    The simplest corpus has a prompt, a tab and a reply on each line. Also read are CSV and Excel
    tables; FAQs in Markdown, text, JSON or YAML; Rasa projects; chats exported from WhatsApp,
    Telegram, Instagram or Discord; transcripts; and the well-known dialogue corpora.

    \b
    Examples:
      seq2seq inspect faq.csv
      seq2seq inspect dialogues.zip --pairs > pairs.tsv
      seq2seq inspect "WhatsApp Chat.zip" --set data.speaker=Ann
      seq2seq inspect old.txt --set data.encoding=cp1252
      seq2seq inspect log.txt --set data.format=dialogues
      seq2seq inspect faq.xlsx --set data.prompt_column=Issue --set data.reply_column=Fix
    """
    from seq2seq_cli.corpus.loader import load_corpus
    from seq2seq_cli.corpus.summary import summarize
    from seq2seq_cli.settings.asked import data_settings

    if as_json and as_pairs:
        raise UserError("--json and --pairs are two different outputs. Give one of them.")
    settings = data_settings(settings_from(assignments))
    corpus = load_corpus(paths, settings)
    if as_pairs:
        for pair in corpus.pairs():
            print(f"{_flattened(pair.prompt)}\t{_flattened(pair.reply)}")
        for line in corpus.notices():
            notice(line)
    elif as_json:
        print_json(summarize(corpus, settings.context_turns), indent=2)
    else:
        print("\n".join(_report(summarize(corpus, settings.context_turns))))


def _flattened(turn: str) -> str:
    """A turn on one line, with a single space wherever lines or paragraphs met."""
    return one_line(re.sub(r"\s+", lambda gap: " " if "\n" in gap[0] else gap[0], turn))


def _report(summary: dict[str, Any]) -> Iterator[str]:
    yield f"Format            {summary['format']}"
    yield f"Conversations     {summary['conversations']:,}"
    yield f"Pairs             {summary['pairs']:,}"
    yield f"Duplicate pairs   {summary['duplicate_pairs']:,}"
    yield f"Distinct prompts  {summary['distinct_prompts']:,}"
    yield f"Distinct replies  {summary['distinct_replies']:,}"
    yield f"\nWords  {'Prompts':>9} {'':{_BAR_WIDTH}} {'Replies':>9}"
    for lengths, prompt_count in summary["prompt_words"].items():
        counts = (prompt_count, summary["reply_words"][lengths])
        bars = " ".join(_bar(count, summary["pairs"]) for count in counts)
        yield f"{lengths:>5}  {bars}".rstrip()
    yield "\nCommonest replies"
    for common in summary["commonest_replies"]:
        reply = shortened(common["reply"], _TEXT_WIDTH)
        yield f"{common['count']:>9,} {common['share']:>6.1%}  {reply}"
    yield "\nSample pairs"
    for sample in summary["samples"]:
        yield from (f"  earlier  {shortened(turn, _TEXT_WIDTH)}" for turn in sample["context"])
        yield f"  prompt   {shortened(sample['prompt'], _TEXT_WIDTH)}"
        yield f"  reply    {shortened(sample['reply'], _TEXT_WIDTH)}\n"
    yield from summary["notices"] or ["Nothing was skipped."]


def _bar(count: int, total: int) -> str:
    return f"{count:>9,} {'#' * round(_BAR_WIDTH * count / total):{_BAR_WIDTH}}"
