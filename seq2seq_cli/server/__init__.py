"""The bot over HTTP: OpenAI's chat API, and a page that uses it."""
