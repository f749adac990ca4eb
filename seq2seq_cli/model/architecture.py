"""The shape of a network, as a model file records it."""

from typing import Literal

from pydantic import BaseModel


class Architecture(BaseModel, frozen=True):
    """Each field means what the `model` setting of that name does."""

    hidden_size: int
    layers: int
    attention: Literal["dot", "general", "concat", "none"]
    bidirectional: bool
    directions: Literal["join", "sum"]
    input_feeding: bool
    tie_embeddings: bool
    normalize: bool
    spelling_buckets: int
    bigrams: int
    mentions: bool
    copying: bool
    pooling: bool
