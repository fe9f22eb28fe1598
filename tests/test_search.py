"""The search against brute force, on a toy model whose scores are a table."""

import itertools
import math
import random

import numpy as np
import pytest
import torch

from termnmt.jit import exp
from termnmt.search.beam import Request, SearchSettings, beam_search
from termnmt.search.candidates import CandidateFinder
from termnmt.search.constraints import Constraint, Constraints, TokenClasses, Tracker
from termnmt.search.coverage import Coverage
from termnmt.search.interface import Logits
from termnmt.search.scoring import Beams, guide_reward
from termnmt.search.selection import share_beam

PAD, BOS, EOS = 0, 1, 2


def classes(size, starts=(), ends=(), reserved=(), stops=()):
    def mask(ids):
        return np.array([token in ids for token in range(size)])

    return TokenClasses(mask(starts), mask(ends), mask(stops), mask({PAD, BOS, *reserved}))


class Bigrams:
    """The next token's log-probability depends on the last token alone."""

    pad_id, bos_id, eos_id = PAD, BOS, EOS
    device = torch.device("cpu")

    def __init__(self, size, seed):
        self.table = (2 * torch.randn(size, size, generator=torch.Generator().manual_seed(seed))).log_softmax(
            1
        )

    def start(self, source, max_length):
        return None

    def step(self, tokens, parents, state):
        return Logits(self.table[tokens])


def count_by_brute_force(tokens, groups, glued):
    """Leftmost-longest, non-overlapping and whole-word occurrences of each group's sequences."""
    counts, place = [0] * len(groups), 0

    def is_edge(at):
        return at in (0, len(tokens)) or not glued(tokens[at - 1], tokens[at])

    while place < len(tokens):
        fits = [
            (len(sequence), group)
            for group, sequences in enumerate(groups)
            for sequence in sequences
            if tuple(tokens[place : place + len(sequence)]) == sequence
            and is_edge(place)
            and is_edge(place + len(sequence))
        ]
        length, group = max(fits, default=(1, None))
        if fits:
            counts[group] += 1
        place += length
    return counts


def random_groups(rng, alphabet, count):
    sequences = list({tuple(rng.choices(alphabet, k=rng.randint(1, 3))) for _ in range(count + 2)})
    rng.shuffle(sequences)
    return [tuple(sequences[group::count]) for group in range(min(count, len(sequences)))]


@pytest.mark.parametrize("seed", range(150))
def test_tracker_counts_what_brute_force_counts(seed):
    rng = random.Random(seed)
    alphabet = [3, 4, 5, 6]
    starts, ends = (set(rng.sample(alphabet, rng.randint(0, 3))) for _ in range(2))
    groups = random_groups(rng, alphabet[:3], 3)
    constraints = Constraints([Constraint(spellings, times=99) for spellings in groups])
    tracker = Tracker([constraints], np.full((1, 7), True), classes(7, starts, ends), EOS)
    candidates = list(dict.fromkeys(tracker.tokens[0] + alphabet))
    written, zero = [], np.zeros(1, int)
    for _ in range(20):
        transitions = tracker.try_tokens(zero, np.array([[BOS, *written]]), np.array([candidates]))
        if_ended_now = transitions.committed[0, 0, 1:].tolist()
        assert if_ended_now == count_by_brute_force(written, groups, lambda a, b: a in ends and b in starts)
        written.append(rng.choice(alphabet))
        tracker.advance(transitions, zero, zero + candidates.index(written[-1]))


@pytest.mark.parametrize("beam", [1, 2, 5])
@pytest.mark.parametrize("seed", range(12))
def test_every_hypothesis_meets_its_own_constraints(seed, beam):
    rng = random.Random(seed)
    requests, expected = [], []
    for _ in range(8):
        *required, forbidden = [*random_groups(rng, [3, 4, 5, 6], rng.randint(1, 4)), ((7,), (8, 8))]
        times = [rng.randint(1, 3) for _ in required]
        constraints = Constraints([Constraint(*pair) for pair in zip(required, times)], forbidden)
        requests.append(Request([3], rng.randint(1, 9), constraints, missing_cost=rng.choice([0, 2])))
        expected.append(([forbidden, *required], times))
    settings = SearchSettings(beam, length_reward=0.5, pruned=seed % 2 == 1)
    found = beam_search(Bigrams(14, seed), requests, classes(14), settings)
    assert found[3:4] == beam_search(Bigrams(14, seed), requests[3:4], classes(14), settings)
    for hypotheses, (groups, times) in zip(found, expected):
        banned, *counts = count_by_brute_force(hypotheses[0].tokens, groups, lambda a, b: False)
        assert banned == 0
        assert all(count >= needed for count, needed in zip(counts, times))


@pytest.mark.parametrize("seed", range(8))
def test_a_wide_beam_finds_the_best_sequence(seed):
    model = Bigrams(6, seed)

    def score(tokens):
        path, total = [BOS, *tokens, EOS], 0
        for end in range(1, len(path)):
            before, token = path[:end], path[end]
            pairs, triples = (
                list(zip(*(before[n:] for n in range(size)))).count((*before[1 - size :], token))
                for size in (2, 3)
            )
            total += model.table[before[-1], token].item() - 1.5 * (token == before[-1]) - pairs - 2 * triples
        return total

    model.table[:, EOS] = model.table[:, EOS].clamp(max=-3)  # so that no sentence is held to be complete
    model.table = model.table.log_softmax(1)
    sequences = [s for length in range(1, 6) for s in itertools.product([3, 4, 5], repeat=length)]
    for constraints, allowed in [
        (Constraints(), sequences),
        (Constraints([Constraint(((5,),))], [(4,)]), [s for s in sequences if 5 in s and 4 not in s]),
    ]:
        [[best, *_]] = beam_search(model, [Request([3], 1, constraints)], classes(6), SearchSettings(64))
        assert math.isclose(score(best.tokens), max(map(score, allowed)), abs_tol=1e-4)


def test_a_slot_is_written_once_and_only_where_it_is_required():
    model = Bigrams(10, 0)
    model.table[:, 8:] = 0  # the model would write nothing but slots
    owes = Request([3], 6, Constraints([Constraint(((8,),), no_more=True)]))
    with_slot, without = beam_search(
        model, [owes, Request([3], 6)], classes(10, reserved={8, 9}), SearchSettings(4)
    )
    assert [token for token in with_slot[0].tokens if token >= 8] == [8]
    assert max(without[0].tokens) < 8


def test_the_length_reward_buys_a_clause_but_nothing_after_the_full_stop():
    word, stop, comma, other, filler = range(3, 8)
    model = Bigrams(8, 0)
    model.table[:] = -20
    model.table[BOS, word] = model.table[other, stop] = model.table[filler, EOS] = 0
    model.table[word, stop], model.table[word, comma], model.table[comma, other] = -0.1, -2.1, 0
    model.table[stop, EOS], model.table[stop, filler] = -0.3, -1.4
    settings = SearchSettings(4, length_reward=2, pruned=True)
    [[best, *_]] = beam_search(model, [Request([3], 9)], classes(8, stops={stop}), settings)
    assert best.tokens == [word, comma, other, stop]


def test_what_is_required_comes_before_the_full_stop():
    word, stop, term = range(3, 6)
    model = Bigrams(6, 0)
    model.table[:] = -20
    model.table[BOS, word] = model.table[word, stop] = model.table[stop, EOS] = 0
    model.table[word, term], model.table[stop, term] = -6, -4
    model.table[term, stop] = model.table[term, EOS] = -0.7
    request = Request([3], 3, Constraints([Constraint(((term,),))]))
    [[best, *_]] = beam_search(model, [request], classes(6, stops={stop}), SearchSettings(4))
    assert best.tokens[:2] == [word, term]


def test_a_model_that_would_loop_is_stopped():
    model = Bigrams(10, 0)
    model.table[:] = torch.tensor([-99, -99, -3, -0.1, -6, -6, -6, -6, -6, -6])
    [[best, *_]] = beam_search(model, [Request([3], 20)], classes(10), SearchSettings(1))
    assert best.tokens.count(3) <= 3


@pytest.mark.parametrize("with_torch", [False, True])
@pytest.mark.parametrize("size", [50, 4096, 9027])
def test_candidates_equal_a_full_sort(size, with_torch):
    logits = 3 * torch.randn(6, size, generator=torch.Generator().manual_seed(size))
    logits[0, -1] = 19
    writable = np.tile(np.arange(size) > BOS, (2, 1))
    finder = CandidateFinder(np.array([[EOS, PAD], [EOS, 3]]), writable, 5, PAD, torch.device("cpu"))
    predicted, sentences = Logits(logits / 4, torch.full((6, 1), 4.0)), torch.tensor([0, 0, 1, 1, 1, 1])
    found = (
        finder.find_with_torch(predicted, sentences)
        if with_torch
        else finder.find(predicted, sentences.numpy())
    )
    for row, sentence, tokens, log_probs in zip(logits.log_softmax(1), sentences.tolist(), *found):
        first = 3 + sentence
        assert tokens.tolist() == [EOS, 3 * sentence, *(row[first:].argsort(descending=True)[:5] + first)]
        expected = [-math.inf if token == PAD else row[token].item() for token in tokens]
        assert log_probs.tolist() == pytest.approx(expected, abs=1e-5)


def test_the_vectorised_exponential_is_accurate():
    for x in np.linspace(-80, 0, 999, dtype=np.float32):
        assert exp(x) == pytest.approx(math.exp(x), rel=1e-5, abs=0)
    assert 0 <= exp(np.float32(-1e9)) < 1e-30


def test_the_beam_keeps_a_place_for_each_level_that_misses_less():
    ranks, missing = np.array([-1, -2, -3, -4, -9, -8, -20, -np.inf]), np.array([2, 2, 2, 3, 1, 1, 0, 0.0])
    assert share_beam(ranks, missing, 4).tolist() == [0, 5, 6, 1]
    assert share_beam(ranks, missing, 1).tolist() == [0]
    assert share_beam(ranks, 0 * missing, 16).tolist() == [0, 1, 2, 3, 5, 4, 6]


def test_the_guide_reward_equals_counting_n_grams():
    rng = random.Random(0)
    for _ in range(200):
        history, guide = ([rng.randrange(3, 6) for _ in range(rng.randint(1, 8))] for _ in range(2))

        def depth(text, token, history=history):
            grams = [[*history[-n:], token] for n in (1, 2, 3) if n <= len(history)]
            return sum(any(text[at : at + len(gram)] == gram for at in range(len(text))) for gram in grams)

        expected = [depth(guide, t) / 3 * (depth(guide, t) > depth(history, t)) for t in range(3, 6)]
        arrays = map(np.array, ([history], [0], [[3, 4, 5]], [guide], [1.0]))
        assert guide_reward(*arrays)[0].tolist() == pytest.approx(expected), (history, guide)


def test_a_source_piece_earns_its_reward_once_and_ending_early_is_charged():
    # Source piece 1 becomes 4 or 5, and source piece 2 becomes 5 or 6.
    targets = torch.tensor([[0, 0], [4, 5], [5, 6]])
    probabilities = torch.tensor([[0, 0], [0.99, 0.09], [0.09, 0.99]])
    coverage = Coverage(
        lambda s: (targets[s], probabilities[s], probabilities[s]), torch.tensor([[1, 2, 0]]), 8, 1
    )
    first, unused = np.zeros(1, int), np.zeros(1)
    rewards = [
        coverage.rewards(
            Beams(first, first, unused, unused, unused, np.array([[last]]), unused[None]),
            np.array([[EOS, 4, 5, 6, 7]]),
        )[0]
        for last in (BOS, 4, 6)
    ]
    full, tenth = 0.2 * math.log(100), 0.2 * math.log(10)
    assert (rewards[0] - rewards[2])[1:].tolist() == pytest.approx([full, 2 * tenth, full, 0], abs=1e-5)
    assert (rewards[1] - rewards[2])[1:].tolist() == pytest.approx([0, tenth, full, 0], abs=1e-5)
    assert rewards[0][0] < rewards[1][0] < rewards[2][0] == 0 and rewards[2][4] < 0
