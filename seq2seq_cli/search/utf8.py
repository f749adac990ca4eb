"""A state machine over tokens that accepts only visible, whole UTF-8 text."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from seq2seq_cli.text.special import END

BLANK, TEXT, BARRED = 0, 1, 2
LONGEST_CHARACTER = 4  # bytes

# States inside a character, from the Unicode Standard's table 3-7 of well-formed sequences:
# the range of the next byte, and the state that it leads to.
_INSIDE = {
    3: (0x80, 0xBF, TEXT),
    4: (0x80, 0xBF, 3),
    5: (0xA0, 0xBF, 3),
    6: (0x80, 0x9F, 3),
    7: (0x80, 0xBF, 4),
    8: (0x90, 0xBF, 4),
    9: (0x80, 0x8F, 4),
}
_LEADS = {
    **dict.fromkeys(range(0xC2, 0xE0), 3),
    **dict.fromkeys(range(0xE1, 0xF0), 4),
    **dict.fromkeys(range(0xF1, 0xF4), 7),
    **{0xE0: 5, 0xED: 6, 0xF0: 8, 0xF4: 9},
}
_TOKENS_TO_FINISH = np.array([1, 0, np.iinfo(np.int32).max, 1, 2, 2, 2, 3, 3, 3])


class Utf8Machine:
    def __init__(self, pieces: Sequence[bytes]) -> None:
        self.after = np.full((len(_TOKENS_TO_FINISH), len(pieces)), BARRED)  # (state, token)
        for token, piece in enumerate(pieces):
            if len(piece) == 1 and piece[0] >= 0x80:
                self.after[[BLANK, TEXT], token] = _LEADS.get(piece[0], BARRED)
                for state, (lowest, highest, following) in _INSIDE.items():
                    if lowest <= piece[0] <= highest:
                        self.after[state, token] = following
            elif piece:
                self.after[BLANK, token] = TEXT if piece.decode().strip() else BLANK
                self.after[TEXT, token] = TEXT
        self.after[TEXT, END] = TEXT

    def fits(self, state: int, room: int) -> NDArray[np.bool_]:
        """For each token, whether the text could then be finished within `room` tokens."""
        fits: NDArray[np.bool_] = _TOKENS_TO_FINISH[self.after[state]] < room
        fits[END] = state == TEXT
        return fits
