"""The Transformer stays within what CTranslate2 can express: its scores there are the same."""

import pytest
import torch

from termnmt.models.transformer import sinusoids
from termnmt.presets import TransformerShape
from test_models import network_of

ctranslate2 = pytest.importorskip("ctranslate2")


def test_scores_equal_those_of_ctranslate2(tmp_path):
    network = network_of(TransformerShape(32, 4, 64, 2, 2))
    spec = ctranslate2.specs.TransformerSpec.from_config((2, 2), 4)

    def copy_norm(there, here):
        there.gamma, there.beta = here.weight.numpy(), here.bias.numpy()

    def copy(linears, *matrices):
        for linear, matrix in zip(linears, matrices, strict=True):
            linear.weight = matrix.numpy()

    for side, layers, norm in [
        (spec.encoder, network.encoder, network.encoder_norm),
        (spec.decoder, network.decoder, network.decoder_norm),
    ]:
        side.position_encodings.encodings = sinusoids(16, 32, network.device).numpy()
        copy_norm(side.layer_norm, norm)
        for there, here in zip(side.layer, layers):
            own, feed_forward = here.attention, here.feed_forward
            copy_norm(there.self_attention.layer_norm, own.norm)
            copy(
                there.self_attention.linear,
                torch.cat([own.query.weight, own.key_value.weight]),
                own.output.weight,
            )
            copy_norm(there.ffn.layer_norm, feed_forward.norm)
            copy(
                [there.ffn.linear_0, there.ffn.linear_1],
                feed_forward.expand.weight,
                feed_forward.output.weight,
            )
            if side is spec.decoder:
                cross = here.cross
                copy_norm(there.attention.layer_norm, cross.norm)
                copy(there.attention.linear, cross.query.weight, cross.key_value.weight, cross.output.weight)
    tables = [spec.encoder.embeddings[0], spec.decoder.embeddings, spec.decoder.projection]
    copy(tables, network.embedding, network.output_weight, network.output_weight)
    names = ["<unk>", "<s>", "</s>", *map(str, range(3, 50))]
    spec.register_source_vocabulary(names)
    spec.register_target_vocabulary(names[:40])
    spec.config.layer_norm_epsilon = 1e-5
    spec.validate()
    spec.optimize()
    spec.save(str(tmp_path))

    source, target = [41, 7, 43, 2], [5, 9, 30, 2]
    peer = ctranslate2.Translator(str(tmp_path))
    [scored] = peer.score_batch([[names[i] for i in source]], [[names[i] for i in target[:-1]]])
    ours = network.log_probs(network(torch.tensor([source]), torch.tensor([[1, *target[:-1]]])))
    assert scored.log_probs == pytest.approx(ours[0, range(4), target].tolist(), abs=1e-3)
