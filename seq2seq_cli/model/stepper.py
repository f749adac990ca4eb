"""The network in the form that search drives."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from seq2seq_cli.model.decoder import DecoderState, LuongAttnDecoderRNN


class Stepper(NamedTuple):
    decoder: LuongAttnDecoderRNN
    state: DecoderState

    def step(self, last_ids: NDArray[np.int64]) -> tuple[NDArray[np.float32], "Stepper"]:
        ids = torch.from_numpy(last_ids[:, None]).to(self.state.hidden.device)
        logits, state, _ = self.decoder.step(ids, self.state)
        return logits.log_softmax(dim=1).cpu().numpy(), Stepper(self.decoder, state)

    def select(self, parent_rows: NDArray[np.int64]) -> "Stepper":
        return Stepper(self.decoder, self.state.select(parent_rows))
