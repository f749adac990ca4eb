"""How well a reply follows a prompt: a dual encoder (Henderson et al. 2017) on frozen vectors.

The arrays may be NumPy's or torch's, so that training and replying share these lines.
"""

from collections.abc import Callable, Mapping
from typing import Any, Literal

Array = Any

_BENDS = (0.15, 0.5)  # cosines; sharing a topic helps a reply, and saying the same thing does not


class Scorer:
    def __init__(self, weights: Mapping[str, Array]) -> None:
        self.weights = weights

    def code(
        self,
        side: Literal["prompt", "reply"],
        vectors: Array,
        wordings: Array,
        dropout: Callable[[Array], Array] = lambda x: x,
    ) -> Array:
        """From turns' vectors, and their phrases' mean rows in `table`."""
        w = self.weights
        hidden = dropout(8 * vectors) @ w[f"{side}.vector"] + w[f"{side}.bias"]
        hidden = hidden + dropout(3 * wordings) @ w[f"{side}.wording"]
        return dropout(hidden.clip(min=0)) @ w[f"{side}.out"] + w[f"{side}.out_bias"]

    def fit(self, codes: Array, cosines: Array, earlier_cosines: Array) -> Array:
        """Logits, from the codes' products and the replies' cosines to the last two turns."""
        last, earlier = self.weights["curves"]
        return codes + _curve(cosines, last) + _curve(earlier_cosines, earlier)


def _curve(x: Array, slopes: Array) -> Array:
    low, high = ((x - bend).clip(min=0) for bend in _BENDS)
    return slopes[0] * x + slopes[1] * low + slopes[2] * high
