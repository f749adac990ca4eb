"""The network as ONNX graphs, so that a bot answers sooner, and without torch.

A graph names the network's weights and does not hold them, so it suits any step of a run.
"""

import io
import warnings

import onnx
import torch

from seq2seq_cli.bot.engines.torch_engine import load_network
from seq2seq_cli.checkpoint.container import Arrays, as_array, prefixed
from seq2seq_cli.checkpoint.schema import Checkpoint
from seq2seq_cli.model.inference import Encode, Step
from seq2seq_cli.model.network import Seq2Seq
from seq2seq_cli.training.int8 import use_int8
from seq2seq_cli.training.progress import Observer

# Each function's inputs, and their axes that vary: B prompts of S tokens, and R rows.
_ENCODE = {"ids": "BS", "lengths": "B"}
_STEP = {"ids": "R", "hidden": ".R", "last_ids": "R", "prompt_ids": "RS", "matched": "RS"}
_STEP |= {"states": "BS", "keys": "BS", "is_padding": "B.S"}


def exported(checkpoint: Checkpoint, observer: Observer) -> Arrays:
    try:
        return graphs(load_network(checkpoint))
    except Exception as error:  # torch means to retire this exporter, and a bot can do without
        observer.note(f"The bot will need torch to answer, as ONNX export failed: {error}")
        return {}


def graphs(network: Seq2Seq) -> Arrays:
    ids, lengths = torch.ones(2, 3, dtype=torch.int64), torch.tensor([3, 2])
    with torch.no_grad():
        hidden, *prompts = Encode(network)(ids, lengths)
        state = (ids[:, 0], hidden, ids[:, 1], ids, 0 * ids, *prompts)
        encode = _traced(Encode(network), (ids, lengths), _ENCODE)
        step = _traced(Step(network), state, _STEP)
    _mind_lengths(encode.graph)
    use_int8(step)
    weights = prefixed("network", network.arrays())
    return prefixed("encode", _parts(encode, weights)) | prefixed("step", _parts(step, weights))


def _traced(
    function: Encode | Step, example: tuple[torch.Tensor, ...], inputs: dict[str, str]
) -> onnx.ModelProto:
    axes = {
        name: {at: axis for at, axis in enumerate(shape) if axis != "."}
        for name, shape in inputs.items()
    }
    with warnings.catch_warnings(action="ignore"):  # they are for whoever writes a model
        torch.onnx.export(
            function,
            example,
            file := io.BytesIO(),  # type: ignore[arg-type]
            input_names=list(inputs),
            dynamic_axes=axes,
            opset_version=18,
            do_constant_folding=False,  # these two keep each weight apart, under its own name
            keep_initializers_as_inputs=True,
            dynamo=False,  # the newer exporter would add seconds to every run
        )
    model = onnx.load_from_string(file.getvalue())
    # The exporter lists the weights too, and drops the inputs that this network has no use for.
    del model.graph.input[:]
    for name, tensor in zip(inputs, example, strict=True):
        sizes = [axes[name].get(at, size) for at, size in enumerate(tensor.shape)]
        dtype = onnx.helper.np_dtype_to_tensor_dtype(tensor.numpy().dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, dtype, sizes))
    return model


def _mind_lengths(graph: onnx.GraphProto) -> None:
    """Have each GRU stop at its row's end."""
    cast = onnx.helper.make_node("Cast", ["lengths"], ["ends"], to=onnx.TensorProto.INT32)
    graph.node.insert(0, cast)
    for node in graph.node:
        if node.op_type == "GRU":
            node.input[4] = "ends"  # sequence_lens


def _parts(model: onnx.ModelProto, weights: Arrays) -> Arrays:
    """The graph without the weights, and the names of those that it needs."""
    needed = [tensor for tensor in model.graph.initializer if tensor.name in weights]
    for tensor in needed:
        onnx.external_data_helper.set_external_data(tensor, location="weights")
        tensor.ClearField("raw_data")
    names = " ".join(tensor.name for tensor in needed)
    return {"onnx": as_array(model.SerializeToString()), "needs": as_array(names.encode())}
