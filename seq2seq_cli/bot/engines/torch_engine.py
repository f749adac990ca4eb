"""Running the network in torch, for a model file that holds no graph."""

from threading import Lock

import torch

from seq2seq_cli.bot.engines.engine import Array, Engine, Function
from seq2seq_cli.checkpoint.schema import Checkpoint
from seq2seq_cli.model.inference import Encode, Step
from seq2seq_cli.model.network import Seq2Seq

_ONE_AT_A_TIME = Lock()  # torch uses every core by itself


def load_network(checkpoint: Checkpoint, dropout: float = 0) -> Seq2Seq:
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers are not ours to use
        network = Seq2Seq(checkpoint.tokenizer.vocabulary.pieces, checkpoint.architecture, dropout)
    network.load_arrays(checkpoint.weights)
    return network


def torch_engine(network: Seq2Seq) -> Engine:
    return Engine(_on_arrays(Encode(network)), _on_arrays(Step(network)))


def _on_arrays(module: torch.nn.Module) -> Function:
    @torch.inference_mode()
    def run(*arrays: Array) -> list[Array]:
        with _ONE_AT_A_TIME:
            return [output.numpy() for output in module(*map(torch.from_numpy, arrays))]

    return run
