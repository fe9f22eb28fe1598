import pytest
import torch
from torch.nn import functional as F

from termnmt.models.ensemble import Ensemble
from termnmt.models.factory import build_network
from termnmt.models.presets import ALIGNED, PRESETS, RecurrentShape, Style, TransformerShape
from termnmt.models.tokenizers.vocabulary import BOS, LEAD, PAD
from termnmt.training.loss import output_loss
from termnmt.training.optimiser import orthogonalised, orthogonalised_in_halves, rate_factor
from termnmt.training.step import with_own_guesses

SHAPES = {name: preset.shape for name, preset in PRESETS.items() if preset.shape.width <= 256} | {
    "deep-bilstm": RecurrentShape(32, "lstm", 3, 2, bidirectional=True, attention="bahdanau"),
    "deep-gru-no-feeding": RecurrentShape(32, "gru", 2, 3, attention="general"),
    "lstm-no-feeding": RecurrentShape(32, "lstm", attention="concat"),
    "relative": TransformerShape(32, style=Style("rms", positions="relative", position_count=8, farthest=6)),
    "led": TransformerShape(32, style=Style(post_norm=True, positions="table", position_count=9, lead=True)),
}
SOURCE = torch.tensor([[41, 42, 43, 44, 2], [45, 46, 2, PAD, PAD], [47, 2, PAD, PAD, PAD]])


def network_of(shape, seed=0):
    torch.manual_seed(seed)
    network = build_network(shape, 50, 40, seed=seed).eval().requires_grad_(False)
    for name, weight in network.state_dict().items():
        if "convolution" in name:
            weight.normal_(std=0.3)
        elif name.endswith("_gain"):
            weight.uniform_(0.5, 1.5)
        elif weight.ndim == 2 and weight.is_floating_point() and not weight.any():  # zeros would hide faults
            weight.normal_(std=0.5 * weight.shape[1] ** -0.5)
    return network


@pytest.mark.parametrize("name", SHAPES)
def test_steps_score_as_whole_sequences_do(name):
    """Through random branching and a dropped sentence, against the unpadded source."""
    network = network_of(SHAPES[name])
    state, sentences, histories = network.start(SOURCE, 7), torch.arange(3), torch.zeros(3, 0).long()
    for step in range(7):
        parents = (sentences != (1 if step > 2 else -1)).float().multinomial(9, replacement=True)
        tokens = torch.randint(LEAD + 1, 40, (9,)) if step else torch.full((9,), BOS)
        sentences, histories = sentences[parents], torch.cat([histories[parents], tokens[:, None]], 1)
        for stepped, source, history in zip(
            network.step(tokens, parents, state).scaled(), SOURCE[sentences], histories
        ):
            whole = network.logits(network(source[source != PAD][None], history[None]))[0, -1]
            torch.testing.assert_close(stepped, whole, atol=2e-4, rtol=0)


@pytest.mark.parametrize("name", SHAPES)
@pytest.mark.parametrize("kind", ["attention", "alignment"])
def test_padding_gets_no_attention(name, kind):
    weights = getattr(network_of(SHAPES[name]), kind)(SOURCE, torch.randint(3, 40, (3, 4)))
    if name in ("gru", "lstm"):
        assert weights is None
    else:
        assert not weights.mT[SOURCE == PAD].any()
        torch.testing.assert_close(weights.sum(2), torch.ones(3, 4))


def test_the_encoders_blocks_change_no_score(monkeypatch):
    network, tokens = network_of(TransformerShape(32, style=ALIGNED)), torch.full((3,), BOS)
    whole = network.step(tokens, torch.arange(3), network.start(SOURCE, 4)).values
    monkeypatch.setattr("termnmt.models.transformer._BLOCK_TOKENS", 6)
    state = network.start(SOURCE, 4)
    assert len(state.source_vectors) == 5 + 2 * 3
    torch.testing.assert_close(network.step(tokens, torch.arange(3), state).values, whole)


def test_case_changes_a_source_piece_but_not_its_row():
    network, previous = network_of(TransformerShape(32, style=ALIGNED)), torch.full((3, 1), BOS)
    capitals = torch.where(SOURCE > 40, SOURCE + 2 * 50, SOURCE)
    assert not torch.allclose(network(SOURCE, previous), network(capitals, previous), atol=0.01)
    network.case_embedding.zero_()
    assert torch.equal(network(SOURCE, previous), network(capitals, previous))


def test_rotary_scores_depend_only_on_the_distance():
    network = network_of(TransformerShape(32, style=ALIGNED))
    rotations = network.encoder_positions.rotations(torch.arange(9))
    x = torch.randn(1, 1, 32).expand(1, 9, 32)
    queries, memory = network.encoder[0].attention.queries_and_memory(x, rotations)
    scores = queries[0, :, 0] @ memory[0, :, 0, 0].T
    torch.testing.assert_close(scores[1:, 1:], scores[:-1, :-1], atol=1e-4, rtol=0)
    assert scores[0].std() > 0.1


def test_an_ensemble_averages_probabilities():
    members = [network_of(TransformerShape(32)), network_of(RecurrentShape(32), seed=1)]
    tokens = torch.full((3,), BOS)
    first, second, both = (
        m.step(tokens, torch.arange(3), m.start(SOURCE, 4)).scaled().softmax(1)
        for m in [*members, Ensemble(members)]
    )
    torch.testing.assert_close(both, (first + second) / 2)


def test_the_fused_loss_has_the_gradient_of_cross_entropy():
    torch.manual_seed(0)
    hidden, weight = torch.randn(700, 8, requires_grad=True), torch.randn(30, 8, requires_grad=True)
    labels = torch.randint(30, (700,))
    bias = torch.randn(30)
    fused = output_loss(hidden, weight, labels, 0.1, bias)
    plain = F.cross_entropy(hidden @ weight.T + bias, labels, label_smoothing=0.1)
    torch.testing.assert_close(fused, F.cross_entropy(hidden @ weight.T + bias, labels, reduction="sum"))
    torch.testing.assert_close(
        *(torch.autograd.grad(loss, [hidden, weight]) for loss in (fused / 700, plain))
    )


@pytest.mark.parametrize("size", [(16, 64), (64, 16)])
def test_orthogonalising_keeps_directions_and_evens_their_sizes(size):
    matrix = torch.randn(size, generator=torch.Generator().manual_seed(0))
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalised(matrix[None])[0] @ right.T
    assert 0.6 < core.diag().min() <= core.diag().max() < 1.3
    torch.testing.assert_close(core, core.diag().diag(), atol=1e-3, rtol=0)


def test_large_matrices_are_orthogonalised_half_by_half():
    wide = torch.randn(2, 256, 300, generator=torch.Generator().manual_seed(0))
    expected = torch.cat([orthogonalised(half) for half in wide.chunk(2, 1)], 1)
    torch.testing.assert_close(orthogonalised_in_halves(wide), expected, atol=1e-4, rtol=0)
    torch.testing.assert_close(orthogonalised_in_halves(wide.mT.contiguous()).mT, expected, atol=1e-4, rtol=0)


def test_the_rate_rises_holds_and_falls_to_zero():
    points = [(15, 0.01), (100, 0.2), (500, 0.65), (900, 1.0)]
    assert [rate_factor(*point, 30) for point in points] == pytest.approx([0.5, 1, 0.5, 0])


def test_without_teacher_forcing_the_decoder_reads_its_own_guesses():
    network = network_of(SHAPES["deep-bilstm"])
    previous = torch.cat([torch.full((3, 1), BOS), torch.randint(3, 40, (3, 5))], 1)
    assert torch.equal(with_own_guesses(network, SOURCE, previous, 1.0), previous)
    free = with_own_guesses(network, SOURCE, previous, 0.0)
    assert torch.equal(free[:, 1:], network.logits(network(SOURCE, free))[:, :-1, 2:].argmax(2) + 2)
