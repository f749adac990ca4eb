"""The special tokens. They stand for no bytes, so no text can be mistaken for one."""

UNKNOWN, START, END, TURN = SPECIAL_IDS = range(4)
