def chat(checkpoint: str | None = None) -> None:
    raise NotImplementedError
