"""Large products in 8-bit integers, which take a quarter of the bytes and about half the time."""

import math

import onnx

_LARGE = 2**17  # weights; under this there is little time to gain

# Each row of x has its own scale, so no prompt changes another's reply. The weights keep 7 bits,
# or sums would overflow on CPUs that lack VNNI. ONNX Runtime does their half once, as it loads.
_PRODUCT = """
product (float[R, K] x, float[N, K] weight, float[N] bias) => (float[R, N] y)
<int64[1] row = {1}, float levels = {63}, float step = {0.007874016},
 uint8 zero = {128}> {
    highest = ReduceMax <keepdims = 0> (weight, row)
    lowest = ReduceMin <keepdims = 0> (weight, row)
    deepest = Neg(lowest)
    weight_peaks = Max(highest, deepest)
    weight_steps = Div(weight_peaks, levels)
    count = Shape(bias)
    zeros = ConstantOfShape <value = int8[1] {0}> (count)
    rows8 = QuantizeLinear <axis = 0> (weight, weight_steps, zeros)
    weight8 = Transpose(rows8)

    sizes = Abs(x)
    peaks = ReduceMax(sizes, row)
    unit = Div(x, peaks)
    x8 = QuantizeLinear(unit, step, zero)
    sums = com.microsoft.MatMulIntegerToFloat(x8, weight8, step, weight_steps, zero)
    scaled = Mul(sums, peaks)
    y = Add(scaled, bias)
}
"""


def use_int8(model: onnx.ModelProto) -> None:
    graph, nodes = model.graph, list[onnx.NodeProto]()
    large = {tensor.name for tensor in graph.initializer if math.prod(tensor.dims) >= _LARGE}
    for node in graph.node:
        if node.op_type == "Gemm" and node.input[1] in large:  # torch's `linear`
            product = onnx.compose.add_prefix_graph(onnx.parser.parse_graph(_PRODUCT), node.name)
            ends = (end.name for end in (*product.input, *product.output))
            names = dict(zip(ends, (*node.input, *node.output), strict=True))
            for part in product.node:
                part.input[:] = [names.get(name, name) for name in part.input]
                part.output[:] = [names.get(name, name) for name in part.output]
            nodes += product.node
            graph.initializer.extend(product.initializer)
        else:
            nodes.append(node)
    del graph.node[:]
    graph.node.extend(nodes)
    model.opset_import.append(onnx.helper.make_opsetid("com.microsoft", 1))
