"""The GRU encoder and the Luong attention decoder.

Shapes: B batch, S prompt length, T reply length, N packed tokens, H hidden size, V vocabulary.
"""
