"""Running the network's exported graphs in ONNX Runtime."""

from seq2seq_cli.bot.engines.engine import Engine, Function
from seq2seq_cli.checkpoint.container import Arrays, in_group, prefixed
from seq2seq_cli.errors import UserError
from seq2seq_cli.text.onnx_session import open_session


def onnx_engine(graph: Arrays, weights: Arrays) -> Engine:
    weights = prefixed("network", weights)
    try:
        return Engine(*(_function(in_group(name, graph), weights) for name in Engine._fields))
    except Exception as error:  # the library has no class for its errors
        raise UserError(f"The network's graph can't be loaded: {error}") from None


def _function(parts: Arrays, weights: Arrays) -> Function:
    needed = {name: weights[name] for name in parts["needs"].tobytes().decode().split()}
    session = open_session(parts["onnx"].tobytes(), needed)
    inputs = [one.name for one in session.get_inputs()]
    outputs = [one.name for one in session.get_outputs()]
    return lambda *arrays: session.run(outputs, dict(zip(inputs, arrays, strict=True)))
