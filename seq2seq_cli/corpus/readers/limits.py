"""Sizes past which a file is refused at once, before it can use up the memory."""

MAX_LINE_CHARACTERS = 1_000_000
MAX_UNPACKED_BYTES = 512 * 2**20
MAX_NESTING = 50
MAX_ALIASED_VALUES = 100_000
MAX_INTENT_PAIRS = 1_000_000
MAX_COLUMNS = 1_000
