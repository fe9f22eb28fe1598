"""GRU and LSTM encoder-decoders: without attention, with Bahdanau's, or with Luong's.

Shapes: B sentences, N sentences or hypotheses, S source length, T target length, D width.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from termnmt.models.network import HIDDEN, Network
from termnmt.models.presets import RecurrentShape
from termnmt.models.recurrent_attention import SourceAttention
from termnmt.models.tokenizers.vocabulary import PAD
from termnmt.search.interface import Logits

Memory = tuple[Tensor, ...]  # of one layer: (h,) or (h, c), each [N, D]


class RecurrentLayer(nn.Module):
    def __init__(self, cell: str, inputs: int, width: int) -> None:
        super().__init__()
        self.is_lstm = cell == "lstm"
        self.rnn = (nn.LSTM if self.is_lstm else nn.GRU)(inputs, width, batch_first=True)
        with torch.no_grad():  # the second gate is the one that keeps the past: start with it open
            self.rnn.get_parameter("bias_hh_l0")[width : 2 * width] = 1

    def initial(self, h: Tensor) -> Memory:
        return (h, torch.zeros_like(h)) if self.is_lstm else (h,)

    def forward(self, x: Tensor, memory: Memory) -> tuple[Tensor, Memory]:
        """x [N, T, inputs] to [N, T, D]: by the whole-sequence kernel, or for one step by the cell's."""
        if x.shape[1] == 1:
            weights = list(self.rnn.parameters())
            if self.is_lstm:
                memory = torch.lstm_cell(x[:, 0], memory, *weights)
            else:
                memory = (torch.gru_cell(x[:, 0], memory[0], *weights),)
            return memory[0][:, None], memory
        if x.is_cuda and torch.is_autocast_enabled("cuda"):
            # cuDNN may take autocast to mean fp16, in which small gradients vanish without loss scaling.
            with torch.autocast("cuda", enabled=False):
                return self.forward(x.float(), memory)
        before = tuple(part[None].to(x.dtype) for part in memory)
        outputs, after = self.rnn(x, before if self.is_lstm else before[0])
        return outputs, tuple(part[0] for part in (after if self.is_lstm else (after,)))


@dataclass
class RecurrentState:
    values: Tensor  # [N, S, D]: the encoder's states
    keys: Tensor  # [N, S, D]
    bias: Tensor  # [N, 1, S]
    memories: list[Memory]
    fed: Tensor  # [N, 1, D]: the sentence's fixed vector, or under input feeding the last attended one

    def branch(self, parents: Tensor) -> None:
        """New hypotheses continue `parents` [N]."""
        values = self.values.index_select(0, parents)
        self.keys = values if self.keys is self.values else self.keys.index_select(0, parents)
        self.values, self.bias, self.fed = values, self.bias[parents], self.fed[parents]
        self.memories = [tuple(part[parents] for part in memory) for memory in self.memories]


class Recurrent(Network):
    def __init__(self, shape: RecurrentShape, size: int, target_size: int, dropout: float = 0.0) -> None:
        super().__init__(shape.width, size, target_size, dropout)
        self.shape = shape
        width = shape.width

        def stack(layers: int, inputs: int) -> nn.ModuleList:
            return nn.ModuleList(
                RecurrentLayer(shape.cell, width if i else inputs, width) for i in range(layers)
            )

        self.encoder = stack(shape.encoder_layers, width)
        if shape.bidirectional:
            self.backward_encoder = stack(shape.encoder_layers, width)
            self.merge = nn.Linear(2 * width, width, bias=False)
        self.bridge = nn.Linear(width * (1 + shape.bidirectional), width * shape.decoder_layers)
        self.source_attention = None if shape.attention == "none" else SourceAttention(shape.attention, width)
        self._reads_context = shape.attention in ("none", "bahdanau") or shape.input_feeding
        self.decoder = stack(shape.decoder_layers, width * (1 + self._reads_context))
        self.readout = nn.Linear(2 * width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, source: Tensor, previous: Tensor) -> Tensor:
        return self._teacher_forced(source, previous)[0]

    def attention(self, source: Tensor, previous: Tensor) -> Tensor | None:
        weights = self._teacher_forced(source, previous)[1]
        return torch.cat(weights, 1) if weights else None

    def start(self, source: Tensor, max_length: int) -> RecurrentState:
        return self._encode(source, self.lookup(source)[0])

    def step(self, tokens: Tensor, parents: Tensor, state: RecurrentState) -> Logits:
        state.branch(parents)
        hidden, _ = self._decode(self.lookup(tokens[:, None])[0], state)
        return self._step_logits(self.norm(hidden[:, 0]))

    def _teacher_forced(self, source: Tensor, previous: Tensor) -> tuple[Tensor, list[Tensor]]:
        source_vectors, x = self.lookup(source, previous)
        state = self._encode(source, source_vectors)
        # Where attention feeds the recurrence, there is no way but one step after another.
        stepwise = self.shape.attention == "bahdanau" or self.shape.input_feeding
        steps = [
            self._decode(part, state) for part in self.dropout(x).split(1 if stepwise else x.shape[1], 1)
        ]
        hidden = self.dropout(self.norm(torch.cat([hidden for hidden, _ in steps], 1)))
        return hidden, [weights for _, weights in steps if weights is not None]

    def _encode(self, source: Tensor, x: Tensor) -> RecurrentState:
        """Padding follows the text in both directions, so it never reaches a real position's state."""
        sentences = torch.arange(len(source), device=source.device)
        last = (source != PAD).sum(1) - 1
        x = self.dropout(x)
        values, _ = self._through(self.encoder, x)
        summary = values[sentences, last]
        if self.shape.bidirectional:
            mirrored = (last[:, None] - torch.arange(source.shape[1], device=source.device)) % source.shape[1]
            backward, _ = self._through(self.backward_encoder, x[sentences[:, None], mirrored])
            summary = torch.cat([summary, backward[sentences, last]], 1)
            values = self.merge(torch.cat([values, backward[sentences[:, None], mirrored]], 2))
        starts = self.bridge(summary).tanh().split(self.width, 1)
        return RecurrentState(
            values=values,
            keys=self.source_attention.key(values) if self.source_attention else values,
            bias=((source == PAD)[:, None] * HIDDEN).to(x.dtype),
            memories=[layer.initial(h.contiguous()) for layer, h in zip(self.decoder, starts)],  # type: ignore[operator]
            fed=starts[-1][:, None],
        )

    def _through(
        self, layers: nn.ModuleList, x: Tensor, memories: list[Memory] | None = None
    ) -> tuple[Tensor, list[Memory]]:
        """The top layer's outputs and each layer's memory. Layers above the first are residual."""
        after = []
        for depth, layer in enumerate(layers):
            memory = memories[depth] if memories else layer.initial(x.new_zeros(len(x), self.width))  # type: ignore[operator]
            outputs, memory = layer(self.dropout(x) if depth else x, memory)
            x = x + outputs if depth else outputs
            after.append(memory)
        return x, after

    def _decode(self, x: Tensor, state: RecurrentState) -> tuple[Tensor, Tensor | None]:
        """Advance `state` over x [N, T, D]. Returns the output vectors and the attention weights."""
        context, weights = state.fed.expand_as(x), None
        if self.shape.attention == "bahdanau":  # asks with the state before the step
            context, weights = self._attend(state.memories[-1][0][:, None], state)
        inputs = torch.cat([x, context], 2) if self._reads_context else x
        outputs, state.memories = self._through(self.decoder, inputs, state.memories)
        if self.shape.attention not in ("none", "bahdanau"):  # Luong asks with the state after it
            context, weights = self._attend(outputs, state)
        hidden = self.readout(torch.cat([outputs, context], 2)).tanh()
        if self.shape.input_feeding:
            state.fed = hidden
        return hidden, weights

    def _attend(self, queries: Tensor, state: RecurrentState) -> tuple[Tensor, Tensor]:
        assert self.source_attention
        weights = self.source_attention(queries, state.keys, state.bias)
        return weights @ state.values, weights
