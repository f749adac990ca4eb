"""What visitors can make the server spend."""

BODY_BYTES = 256_000
BODY_SECONDS = 10
MESSAGES = 256
PROMPT_CHARACTERS = 4_000
CHOICES = 10
CONNECTIONS = 512  # which also bounds the prompts that wait for the bot
LOG_BYTES = 1_000_000
LOGGED_CHARACTERS = 500
