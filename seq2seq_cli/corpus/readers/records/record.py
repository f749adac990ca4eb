"""One entry of a JSON or YAML file."""

from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from seq2seq_cli.corpus.readers.source import Source

LONGEST_SHOWN_KEY = 30
_TURN_LIST_KEYS = (
    *("messages", "conversations", "conversation", "dialog", "dialogue"),
    *("turns", "utterances", "chat", "contents"),
)


class Fields(dict[str, Any]):
    """A mapping with lower-case keys, which remembers how they were typed."""

    __slots__ = ("_typed",)
    _typed: list[tuple[str, Any]] | None

    @classmethod
    def of(cls, items: list[tuple[str, Any]]) -> Self:
        fields = cls({key.strip().lower(): value for key, value in items})
        fields._typed = None if all(key in fields for key, _ in items) else items
        return fields

    def as_typed(self) -> Iterable[tuple[str, Any]]:
        return self._typed or self.items()


class Record(NamedTuple):
    source: Source
    place: str
    value: Any  # lists, Fields and text

    @property
    def fields(self) -> dict[str, Any]:
        return self.value if isinstance(self.value, dict) else {}

    @property
    def turn_list(self) -> list[Any]:
        """The record if it is a list, or else the list that it holds under a usual key."""
        if self.fields.keys().isdisjoint(_TURN_LIST_KEYS):
            return self.value if isinstance(self.value, list) else []
        for candidate in map(self.fields.get, _TURN_LIST_KEYS):
            if isinstance(candidate, list):
                return candidate
        return []

    def part(self, label: str, value: Any) -> Record:
        """A value of this record as a record of its own, placed by its key or number."""
        label = label[:LONGEST_SHOWN_KEY]
        return Record(self.source, f"{self.place}, {label}" if self.place else label, value)

    def at(self, key: str) -> Record:
        return self.part(key, self.fields.get(key))

    def listed(self, key: str) -> list[Record]:
        return self.at(key).items(self.fields[key]) if key in self.fields else []

    def items(self, values: Any) -> list[Record]:
        numbered = enumerate(values if isinstance(values, list) else (), 1)
        return [self.part(f"item {number}", item) for number, item in numbered]

    def text(self, value: Any) -> str:
        """A value of this record that must be one turn."""
        if isinstance(value, list | dict):
            found = (
                f"`{next(iter(value), '')[:LONGEST_SHOWN_KEY]}: ...`"
                if isinstance(value, dict)
                else "a list"
            )
            raise self.source.error(
                self.place,
                f"expected text, but found {found}. "
                "Check the indentation, and put quotation marks round text that holds `: ` or "
                "starts with a bracket.",
            )
        if isinstance(value, bool):
            return str(value).lower()
        return value or ""

    def texts(self, value: Any) -> list[str]:
        """A value of this record that is one turn or a list of alternatives."""
        return [self.text(one) for one in (value if isinstance(value, list) else [value])] or [""]

    def pieces(self, content: Any) -> list[str]:
        """The texts of a message that may be cut at its links, styles or images."""
        parts = content if isinstance(content, list) else [content]
        return [self.text(one.get("text") if isinstance(one, dict) else one) for one in parts]


def first_of(mapping: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((mapping[key] for key in keys if key in mapping), None)
