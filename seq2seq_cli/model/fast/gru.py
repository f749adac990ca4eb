"""torch's GRU, with a single step for decoding and a faster way through a batch on the CPU."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from seq2seq_cli.model.fast.ops import dropout, linear
from seq2seq_cli.model.fast.recurrence import PackedIndices, Recurrence


class GRU(nn.GRU):
    def forward(  # type: ignore[override]
        self, sequence: PackedSequence, hidden: Tensor | None = None
    ) -> tuple[PackedSequence, Tensor]:
        device = sequence.data.device.type
        if device == "cpu" and sequence.batch_sizes[0] > 1:  # for one row, torch is faster
            return self._forward_by_kernel(sequence, hidden)
        with torch.autocast(device, enabled=False):  # the fused GRUs want the weights' own type
            dtype = self.all_weights[0][0].dtype
            hidden = None if hidden is None else hidden.to(dtype)
            return super().forward(sequence.to(dtype), hidden)

    def over_padded(self, x: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Read each row of (S, B, inputs) to its length only."""
        if torch.onnx.is_in_onnx_export():  # training/export.py hands the lengths to ONNX's own GRU
            return super().forward(x)
        packed = pack_padded_sequence(x, lengths.cpu(), enforce_sorted=False)
        outputs, hidden = self(packed)
        return pad_packed_sequence(outputs, total_length=len(x))[0], hidden

    def step(self, x: Tensor, hidden: Tensor) -> Tensor:
        """One step forwards: (B, inputs) and (layers, B, H) give (layers, B, H)."""
        states: list[Tensor] = []
        for layer, weights in enumerate(self.all_weights):
            if layer:
                x = dropout(states[-1], self.dropout, self.training)
            states.append(self._cell(x, hidden[layer], weights))
        return torch.stack(states)

    def _cell(self, x: Tensor, h: Tensor, weights: list[nn.Parameter]) -> Tensor:
        """The GRU's equations (Cho et al. 2014)."""
        w_input, w_hidden, b_input, b_hidden = weights
        width = self.hidden_size
        x_gates, x_n = linear(x, w_input, b_input).split([2 * width, width], dim=1)
        h_gates, h_n = linear(h, w_hidden, b_hidden).split([2 * width, width], dim=1)
        reset, update = torch.sigmoid(x_gates + h_gates).split([width, width], dim=1)
        n = torch.tanh(x_n + reset * h_n)
        if torch.onnx.is_in_onnx_export():  # where lerp would become eight operations
            return torch.add(n, update * (h - n))
        return torch.lerp(n, h.to(n.dtype), update)  # (1 − update) n + update h

    def _forward_by_kernel(
        self, sequence: PackedSequence, hidden: Tensor | None
    ) -> tuple[PackedSequence, Tensor]:
        indices = PackedIndices(sequence.batch_sizes)
        inputs = sequence.data
        if hidden is None:
            hidden = inputs.new_zeros(len(self.all_weights), indices.sizes[0], self.hidden_size)
        else:
            hidden = self.permute_hidden(hidden, sequence.sorted_indices)
        directions = 2 if self.bidirectional else 1
        finals = []
        for layer in range(self.num_layers):
            if layer:
                inputs = dropout(inputs, self.dropout, self.training)
            outputs = []
            for backwards in range(directions):
                cell = layer * directions + backwards
                w_input, w_hidden, b_input, b_hidden = self.all_weights[cell]
                ordered = inputs.index_select(0, indices.mirror) if backwards else inputs
                gates = linear(ordered, w_input, b_input)
                operands = (x.to(gates.dtype) for x in (hidden[cell], w_hidden, b_hidden))
                states = Recurrence.apply(gates, *operands, indices)
                finals.append(states.index_select(0, indices.last))
                outputs.append(states.index_select(0, indices.mirror) if backwards else states)
            inputs = torch.cat(outputs, dim=1) if self.bidirectional else outputs[0]
        final = self.permute_hidden(torch.stack(finals), sequence.unsorted_indices)
        return PackedSequence(inputs, *sequence[1:]), final
