"""The seconds that a conversation bot takes to reach its first training step."""

import time

import seq2seq_cli
from benchmarks.probes import answer_with
from seq2seq_cli.training.progress import Observer


class FirstStep(Observer):
    def started(self, device: str) -> None:
        self.reached = time.monotonic()

    def wants_stop(self) -> bool:
        return True


def seconds(corpus: str, output: str, keeps_text: bool) -> float:
    began, observer = time.monotonic(), FirstStep()
    settings = {"kind": "conversation", "embedder": "none", "data.keep_text": keeps_text}
    seq2seq_cli.train(corpus, output, settings=settings, observer=observer)
    return observer.reached - began


if __name__ == "__main__":
    answer_with(seconds)
