"""torch's GRU, with a faster way to learn on the CPU. Nothing here changes the equations:

r = σ(W_ir x + b_ir + W_hr h + b_hr)
z = σ(W_iz x + b_iz + W_hz h + b_hz)
n = tanh(W_in x + b_in + r ⊙ (W_hn h + b_hn))
h' = (1 − z) ⊙ n + z ⊙ h
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import PackedSequence


class GRU(nn.GRU):
    def forward(  # type: ignore[override]
        self, sequence: PackedSequence, hidden: Tensor | None = None
    ) -> tuple[PackedSequence, Tensor]:
        device = sequence.data.device.type
        if device == "cpu" and torch.is_grad_enabled():
            return self._forward_by_kernel(sequence, hidden)
        with torch.autocast(device, enabled=False):  # the fused GRUs want the weights' own type
            dtype = self.all_weights[0][0].dtype
            hidden = None if hidden is None else hidden.to(dtype)
            return super().forward(sequence.to(dtype), hidden)

    def step(self, inputs: Tensor, hidden: Tensor) -> Tensor:
        """One time step forwards: (B, input size) and (layers, B, H) give the new (layers, B, H)."""
        states = []
        for layer, weights in enumerate(self.all_weights):
            if layer:
                inputs = F.dropout(states[-1], self.dropout, self.training)
            states.append(torch.gru_cell(inputs.to(hidden.dtype), hidden[layer], *weights))
        return torch.stack(states)

    def _forward_by_kernel(
        self, sequence: PackedSequence, hidden: Tensor | None
    ) -> tuple[PackedSequence, Tensor]:
        times = _Times(sequence.batch_sizes)
        inputs = sequence.data
        if hidden is None:
            hidden = inputs.new_zeros(len(self.all_weights), times.sizes[0], self.hidden_size)
        else:
            hidden = self.permute_hidden(hidden, sequence.sorted_indices)
        directions = 2 if self.bidirectional else 1
        finals = []
        for layer in range(self.num_layers):
            if layer:
                inputs = F.dropout(inputs, self.dropout, self.training)
            outputs = []
            for backwards in range(directions):
                cell = layer * directions + backwards
                w_input, w_hidden, b_input, b_hidden = self.all_weights[cell]
                ordered = inputs.index_select(0, times.mirror) if backwards else inputs
                gates = F.linear(ordered, w_input, b_input)
                operands = (x.to(gates.dtype) for x in (hidden[cell], w_hidden, b_hidden))
                states = _Recurrence.apply(gates, *operands, times)
                finals.append(states.index_select(0, times.last))
                outputs.append(states.index_select(0, times.mirror) if backwards else states)
            inputs = torch.cat(outputs, dim=1) if self.bidirectional else outputs[0]
        final = self.permute_hidden(torch.stack(finals), sequence.unsorted_indices)
        return PackedSequence(inputs, *sequence[1:]), final


class _Times:
    """Index tables for a packed sequence, whose tokens lie time step after time step."""

    def __init__(self, batch_sizes: Tensor) -> None:
        sizes = batch_sizes.numpy()
        starts = np.cumsum(sizes) - sizes
        time = np.repeat(np.arange(len(sizes)), sizes)
        row = np.arange(len(time)) - starts[time]
        lengths = np.bincount(row)
        self.sizes: list[int] = sizes.tolist()
        self.starts: list[int] = starts.tolist()
        # Where each token lands when every row is reversed; each row's final token.
        self.mirror = torch.from_numpy(starts[lengths[row] - 1 - time] + row)
        self.last = torch.from_numpy(starts[lengths - 1] + np.arange(len(lengths)))
        # Where each token's previous state lies in [initial states; states].
        self.previous = torch.from_numpy(np.where(time, sizes[0] + starts[time - 1], 0) + row)


class _Recurrence(torch.autograd.Function):
    """One direction of one layer. Only what depends on the previous step is inside the loops."""

    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, initial: Tensor, weight: Tensor, bias: Tensor, times: _Times
    ) -> Tensor:
        width = initial.shape[1]
        # Becomes [r, z, W_hn h + b_hn] in place, step by step.
        mixed = gates + bias
        mixed[:, 2 * width :] = bias[2 * width :]
        n = gates[:, 2 * width :].clone(memory_format=torch.contiguous_format)
        history = torch.cat([initial, torch.empty_like(n)])
        states = history[len(initial) :]

        h, transposed = initial, weight.T.contiguous()
        columns = (mixed, mixed[:, : 2 * width], *mixed.chunk(3, dim=1), n, states)
        steps = zip(*(column.split(times.sizes) for column in columns), strict=True)
        for size, (mixed_t, rz, r, z, recalled, n_t, h_new) in zip(times.sizes, steps, strict=True):
            h = h[:size]
            mixed_t.addmm_(h, transposed)
            rz.sigmoid_()
            n_t.addcmul_(r, recalled).tanh_()
            h = torch.lerp(n_t, h, z, out=h_new)

        ctx.save_for_backward(mixed, n, history, weight)
        ctx.times = times
        return states

    @staticmethod
    def backward(ctx: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        mixed, n, history, weight = ctx.saved_tensors
        times: _Times = ctx.times
        batch, width = times.sizes[0], n.shape[1]
        r, z, recalled = mixed.chunk(3, dim=1)
        previous = history.index_select(0, times.previous)

        # How each pre-activation moves h'. The loop scales these by the gradient of h'.
        by_n = torch.ops.aten.tanh_backward(1 - z, n)
        by_r = torch.ops.aten.sigmoid_backward(by_n * recalled, r)
        by_z = torch.ops.aten.sigmoid_backward(previous - n, z)
        d_mixed = torch.cat([by_r, by_z, by_n * r], dim=1)

        d_history = torch.cat([d_states.new_zeros(batch, width), d_states])
        d_initial, *d_steps = d_history.split([batch, *times.sizes])
        columns = (d_mixed, d_mixed.view(-1, 3, width), d_history[batch:, None], z)
        steps = zip(
            times.sizes,
            [d_initial, *d_steps[:-1]],
            d_steps,
            *(column.split(times.sizes) for column in columns),
            strict=True,
        )
        for size, d_before, d_h, d_mixed_t, d_gates_t, d_h_column, z_t in reversed(list(steps)):
            d_gates_t.mul_(d_h_column)
            d_before[:size].addcmul_(d_h, z_t).addmm_(d_mixed_t, weight)

        d_weight, d_bias = d_mixed.T @ previous, d_mixed.sum(0)
        torch.mul(d_history[batch:], by_n, out=d_mixed[:, 2 * width :])  # now the input's gates
        return d_mixed, d_initial, d_weight, d_bias, None
