"""The look-up against brute force, and the search's reward for following a match."""

import random
from itertools import product

import pytest
import torch

from termnmt import Memory, TermnmtError
from termnmt.search.beam import MatchIds, Request, SearchSettings, beam_search
from termnmt.search.constraints import Constraint, Constraints
from termnmt.search.interface import Logits
from test_search import BOS, EOS, PAD, classes


def edit_distance(first, second):
    row = list(range(len(second) + 1))
    for place, word in enumerate(first, 1):
        above, row = row, [place]
        for column, other in enumerate(second):
            row.append(min(above[column] + (word != other), above[column + 1] + 1, row[-1] + 1))
    return row[-1]


@pytest.mark.parametrize(
    ("words", "space"), [([*map("".join, product("abc", repeat=3))], " "), ("天地人你我他大小多少", "")]
)
def test_the_best_match_is_that_of_brute_force(words, space):
    rng = random.Random(1)
    sources = [rng.choices(words, k=rng.randint(1, 10)) for _ in range(150)]
    memory = Memory((space.join(source), "x") for source in sources)
    for source in sources[:60]:
        line = [rng.choice(words) if rng.random() < 0.25 else word for word in source]
        line += rng.choices(words, k=rng.randint(0, 2))
        best = max(1 - edit_distance(line, other) / max(len(line), len(other)) for other in sources)
        found = [match.similarity for match in memory.lookup(space.join(line), least=0.59, most=1)]
        assert found == pytest.approx([best] * (best >= 0.59))


def test_a_line_of_common_words_is_found_among_many():
    sources = [" ".join(words) for words in product(["ab", "cd", "ef", "gh", "ij"], repeat=6)]
    [match] = Memory((source, "x") for source in sources).lookup(sources[7777].upper(), most=1)
    assert (match.source, match.similarity) == (sources[7777], 0.99)


@pytest.mark.parametrize(
    ("line", "similarity"),
    [
        ("  Wait 5 days for `a`. ", 1),
        ("WAIT <b>1,500</b> days for %s.", 0.99),
        ("Wait 5 weeks for `b`.", 5 / 6),
        ("Nothing like it.", None),
        ("", None),
        ("\ud800 \0", None),
    ],
)
def test_similarity(line, similarity):
    found = Memory([("Wait 5 days for `a`.", "x"), ("", "y")]).lookup(line)
    assert [match.similarity for match in found] == pytest.approx([similarity] if similarity else [])


@pytest.mark.parametrize("pairs", ["client.tmx", ["ab"], [("a", None)], {"Save": "保存"}])
def test_a_memory_is_made_of_pairs(pairs):
    with pytest.raises(TermnmtError, match="pairs of texts"):
        Memory(pairs)


class Copier:
    """Copies its source, but hardly knows that 9 is a way to write 4."""

    pad_id, bos_id, eos_id = PAD, BOS, EOS

    device = torch.device("cpu")

    def start(self, source, max_length):
        """The state holds what each hypothesis has still to write."""
        return [torch.nn.functional.pad(source.masked_fill(source == PAD, EOS), (0, max_length), value=EOS)]

    def step(self, tokens, parents, state):
        wanted, state[0] = state[0][parents, 0], state[0][parents, 1:]
        logits = 12.0 * torch.nn.functional.one_hot(wanted, 30)
        logits[:, 9] -= 1
        return Logits(logits)


@pytest.mark.parametrize("beam", [1, 4])
def test_the_search_follows_a_match_except_where_the_sources_differ(beam):
    match = MatchIds((3, 4, 5, 6, 7), (3, 9, 5, 6, 7, EOS))
    requests = [
        Request((3, 4, 5, 8, 7), 5, match=match),
        Request((3, 8, 5, 6, 7), 5, Constraints([Constraint(((8,),))]), match=match),
        Request((3, 4), 2, match=MatchIds((3, 4), (3, 9, EOS))),
    ]

    def best(requests, **kinds):
        return [
            h[0].tokens for h in beam_search(Copier(), requests, classes(30, **kinds), SearchSettings(beam))
        ]

    assert best(requests) == [[3, 9, 5, 8, 7], [3, 8, 5, 6, 7], [3, 9]]
    assert best(requests[2:], reserved=[9]) == best([Request((3, 4), 2)]) == [[3, 4]]
