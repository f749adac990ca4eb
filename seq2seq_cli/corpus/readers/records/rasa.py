"""A Rasa project: examples of each intent, responses, and the rules that join the two."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

from seq2seq_cli.corpus.readers.findings import Fallback, Findings, Intent, Note
from seq2seq_cli.corpus.readers.records.documents import yaml_documents
from seq2seq_cli.corpus.readers.records.record import Record
from seq2seq_cli.corpus.readers.source import NotACorpus, Source

_SECTION = re.compile(r"^(nlu|responses|rules|stories):", re.MULTILINE | re.IGNORECASE)
_ENTRY = re.compile(r"""^ *(- +(intent|rule|story):|["']?utter_)""", re.MULTILINE | re.IGNORECASE)
# [Rome](city), [Rome]{"entity": "city"}, or a list of the latter
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]+\)|\{[^{}]+\}|\[[^\[\]]*\])")
_SLOT = re.compile(r"\{\w+\}")

Actions = tuple[str, ...]


def fits(source: Source) -> bool:
    if source.settings.format not in ("auto", "yaml") or source.suffix not in (".yml", ".yaml"):
        return source.settings.format == "rasa"
    text = source.text()
    return bool(_SECTION.search(text) and _ENTRY.search(text))


def read(source: Source) -> Findings:
    files = [
        Record(file, place, value)
        for file in (source, *(source.companions or ()))
        for place, value in yaml_documents(file)
        if not file.name.startswith("test_")  # Rasa's mark for stories that it must not train on
    ]
    responses = {name: texts for file in files for name, texts in _responses(file)}
    intents = [one for file in files for one in file.listed("nlu") if "intent" in one.fields]
    if not intents or not responses:
        held, missing = ("prompts", "replies are in domain.yml")
        if not intents:
            held, missing = ("replies or stories", "prompts are in nlu.yml")
        raise NotACorpus(
            f"{source.path}: this is part of a Rasa project and holds only {held}; the {missing}. "
            "Name the project's folder, or list all its files."
        )
    follows = _followers(files, "stories") | _followers(files, "rules")

    def replies_to(intent: str) -> list[str]:
        [actions, *rivals] = follows.get(intent) or [(f"utter_{intent}",)]
        said = [responses.get(action, []) for action in actions]
        if rivals or not said or not all(said):
            return []
        return said[0] if len(said) == 1 else ["\n".join(texts[0] for texts in said)]

    yield from map(Fallback, responses.get("utter_default", []) + replies_to("nlu_fallback"))
    for intent in intents:
        name = intent.text(intent.fields["intent"]).strip().lower()
        if replies := replies_to(name):
            yield Intent(f"intent {name}", _examples(intent), replies)
        else:
            yield Note(f"intent {name}", "Intents skipped for having no one fixed response")


def _examples(intent: Record) -> list[str]:
    if listed := intent.listed("examples"):
        texts = [one.text(one.fields.get("text") if one.fields else one.value) for one in listed]
    else:
        lines = map(str.strip, intent.texts(intent.fields.get("examples"))[0].splitlines())
        texts = [line[1:] for line in lines if line.startswith("-")]
    return [_ENTITY.sub(r"\1", text) for text in texts]


def _responses(file: Record) -> Iterator[tuple[str, list[str]]]:
    """Each response's variations, less those that depend on a slot."""
    section = file.at("responses")
    for name in section.fields:
        always = (one for one in section.listed(name) if "condition" not in one.fields)
        texts = (one.text(one.fields.get("text")) for one in always)
        yield name, [text for text in texts if text.strip() and not _SLOT.search(text)]


def _followers(files: list[Record], section: str) -> dict[str, set[Actions]]:
    """For each intent, the runs of actions that follow it in the rules or in the stories."""
    followers = defaultdict(set)
    for story in (story for file in files for story in file.listed(section)):
        intents: list[str] = []
        runs = groupby(story.listed("steps"), lambda step: bool(_intents(step)))
        for is_user, run in runs:
            steps = list(run)
            if is_user:
                intents = _intents(steps[-1])
                continue
            named = (step.text(step.fields.get("action")).lower() for step in steps)
            actions = tuple(dict.fromkeys(one for one in named if one not in ("", "action_listen")))
            for intent in intents:
                followers[intent].add(actions)
    return followers


def _intents(step: Record) -> list[str]:
    choices = step.listed("or") or [step]
    return [one.text(one.fields["intent"]).lower() for one in choices if "intent" in one.fields]
