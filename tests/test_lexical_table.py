"""The table of piece translations, and the alignment head that learns from it."""

import random

import pytest
import torch

from termnmt import train
from termnmt.language.pairs import Langs
from termnmt.models.folder import SavedModel
from termnmt.models.lexical_table import LexicalTable
from termnmt.models.tokenizers.vocabulary import BOS, EOS, SLOTS, Vocabulary
from termnmt.models.tokenizers.words import Units
from termnmt.training.data.lexical_counts import update_lexical_table

WORDS = [first + second + "x" for first in "abcdef" for second in "ghijk"]


def corpus(count, words=WORDS, seed=0):
    """Each word translates as itself backwards, and a sentence in random order."""
    rng = random.Random(seed)
    sentences = [rng.sample(words, rng.randint(2, 6)) for _ in range(count)]
    targets = [" ".join(word[::-1] for word in rng.sample(words, len(words))) for words in sentences]
    return [" ".join(words) for words in sentences], targets


@pytest.fixture(scope="module")
def vocabulary():
    sides = (
        Units.train([" " + line for line in lines], 99, "en", characters=False, min_frequency=1)
        for lines in corpus(300)
    )
    return Vocabulary(*sides, Langs("en", "de"))


def probabilities(table, vocabulary, source, target):
    ids = vocabulary.encode_source(" " + source), vocabulary.encode_target(" " + target)
    return torch.cat(table.between(*(torch.tensor([row]) for row in ids)))


def test_the_table_recovers_a_hidden_dictionary(vocabulary):
    table = LexicalTable(vocabulary.size)
    update_lexical_table(table, vocabulary, *corpus(600))
    found = probabilities(table, vocabulary, " ".join(WORDS), " ".join(word[::-1] for word in WORDS))
    torch.testing.assert_close(found, torch.eye(len(WORDS)).expand_as(found), atol=0.1, rtol=0)


def test_new_pairs_change_only_the_pieces_that_they_hold(vocabulary):
    table = LexicalTable(vocabulary.size)
    update_lexical_table(table, vocabulary, *corpus(600))
    sources, targets = corpus(300, WORDS[:15])
    update_lexical_table(table, vocabulary, sources, [line.replace("xga", "xkf") for line in targets])
    [[old, _, _], [new, _, _], [_, _, unseen]] = probabilities(
        table, vocabulary, "agx ahx fjx", "xga xkf xjf"
    )[0]
    assert old < 0.1 and new > 0.8 and unseen > 0.8


def test_a_slot_translates_as_itself():
    forward, backward = LexicalTable(99).between(
        torch.tensor([[60, SLOTS[0], EOS]]), torch.tensor([[SLOTS[0], 50]])
    )
    assert forward.tolist() == backward.tolist() == [[[0, 1, 0], [0, 0, 0]]]


def test_the_alignment_head_learns_a_reordering(tmp_path):
    sources, _ = corpus(1000)
    (tmp_path / "pairs.tsv").write_text("".join(f"{source}\t{source[::-1]}\n" for source in sources))
    settings = {"preset": "aligned-micro", "tokenizer": "words", "precision": "fp32", "batch_tokens": 256}
    train(tmp_path / "pairs.tsv", tmp_path / "model", langs="en-de", steps=100, teach=(), **settings)
    model = SavedModel.load(tmp_path / "model", torch.device("cpu"))
    line = " ".join(WORDS[::7])
    source, target = (
        model.vocabulary.encode_source(" " + line),
        model.vocabulary.encode_target(" " + line[::-1]),
    )
    [weights] = model.network.alignment(torch.tensor([[*source, EOS]]), torch.tensor([[BOS, *target]]))
    assert weights[range(6), [4, 3, 2, 1, 0, 5]].mean() > 0.6  # by chance, a sixth
