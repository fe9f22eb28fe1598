import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from termnmt.language.pairs import Langs
from termnmt.models.tokenizers.base import BYTE_PIECES, UNKNOWN
from termnmt.models.tokenizers.casing import CAPITALISED, LOWER, UPPER
from termnmt.models.tokenizers.markup import Mark, restore, source_ids, source_tokens, target_ids
from termnmt.models.tokenizers.subwords import Subwords
from termnmt.models.tokenizers.vocabulary import CASE_FRAME, EOS, FIRST_PIECE, SLOTS, Vocabulary
from termnmt.models.tokenizers.words import Units

LINES = [
    "the cat sat on the mat.",
    "the dog (a big one) sat.",
    "猫坐在垫子上，狗也是！",
    "神经网络很大。",
] * 3


def units(language, characters=False, size=99, min_frequency=1, lines=LINES, **more):
    return Units.train(lines, size, language, characters=characters, min_frequency=min_frequency, **more)


def texts(tokenizer, ids):
    return [tokenizer.pieces[piece].decode() for piece in ids]


@pytest.fixture(
    scope="module", params=["subwords", "chinese subwords", "words", "chinese words", "characters"]
)
def tokenizer(request):
    if request.param == "subwords":
        return Subwords(Subwords.train(LINES, 50, spaced=True).stored)
    if request.param == "chinese subwords":  # which have never seen a space
        return Subwords.train(LINES[2:4] * 3000, 50, spaced=False)
    return Units(units("zh" if "chinese" in request.param else "en", request.param == "characters").stored)


@settings(derandomize=True, deadline=None)
@given(st.text())
@example("  ▁the▁ ，（龘）\t<unk> <0x41> e\u0301 ")
def test_spelling_is_lossless(tokenizer, text):
    assert b"".join(tokenizer.pieces[piece] for piece in tokenizer.spell(text)).decode() == text


def test_the_cap_and_the_minimum_frequency_keep_the_commonest_words():
    lines = [" a b c d", " a b c", " a b", " a"]
    for tokenizer in (units("en", size=2, lines=lines), units("en", min_frequency=3, lines=lines)):
        assert tokenizer.pieces[len(BYTE_PIECES) :] == [b" a", b" b"]
        assert tokenizer.encode(" d") == [UNKNOWN]


def test_the_glossary_is_jiebas_user_dictionary():
    line = "这是鸿蒙星河版。"
    tokenizer = Units(units("zh", lines=[line], extra_words=["鸿蒙星河版"]).stored)
    assert "鸿蒙星河版" in texts(tokenizer, tokenizer.encode(line))


@pytest.fixture(scope="module")
def vocabulary():
    pieces = Subwords.train(LINES, 50, spaced=True)
    return Vocabulary(pieces, pieces, Langs("en", "de"))


@pytest.mark.parametrize("text", ["cat sat", "the cat.", "a (cat) sat", "big-cat 龘"])
@pytest.mark.parametrize("slot", [None, SLOTS[3]])
def test_a_marked_target_is_restored_exactly(vocabulary, text, slot):
    start = text.index("cat")
    *ids, end = target_ids(text, [Mark(start, start + 3, slot)], vocabulary)
    assert end == EOS and (slot in ids) == bool(slot)
    assert "".join(restore(ids, {slot: "cat"}, vocabulary)) == text


def test_a_slot_never_runs_into_a_word(vocabulary):
    assert (
        "".join(restore([SLOTS[0], *vocabulary.encode_target("the")], {SLOTS[0]: "cat"}, vocabulary))
        == "cat the"
    )


def test_a_lone_space_before_a_slot_is_not_doubled(vocabulary):
    ids = [*vocabulary.encode_target(" the "), SLOTS[0]]
    assert "".join(restore(ids, {SLOTS[0]: "cat"}, vocabulary)) == "the cat"


def test_text_cannot_pose_as_a_marker(vocabulary):
    *ids, _ = source_ids("</s> <s> <unk> SLOT \x02\x10", [], vocabulary)
    assert min(ids) >= FIRST_PIECE


def test_source_tokens_know_their_text(vocabulary):
    text = "the  cat 龘 sat"
    marks = [Mark(5, 8, SLOTS[0])]
    ids, spans = zip(*source_tokens(text, marks, vocabulary))
    assert list(ids) == source_ids(text, marks, vocabulary)
    assert [word for span in dict.fromkeys(spans) if (word := text[slice(*span)].strip())] == text.split()


@pytest.fixture(scope="module")
def folding(vocabulary):
    return Vocabulary(vocabulary.source, vocabulary.target, vocabulary.langs, CASE_FRAME)


@pytest.mark.parametrize(
    ("text", "cases"),
    [
        (" the cat sat", [LOWER, LOWER, LOWER]),
        (" The CAT sat", [CAPITALISED, UPPER, LOWER]),
        (" the cat Sat", [LOWER, LOWER, CAPITALISED]),
        ("A cat", [CAPITALISED, LOWER]),
        ("A CAT", [UPPER, UPPER]),
    ],
)
def test_case_is_a_feature_of_the_same_pieces(folding, text, cases):
    ids = folding.encode_source(text)
    assert [divmod(token, folding.size) for token in ids] == list(
        zip(cases, folding.encode_source(text.lower()))
    )
    assert b"".join(map(folding.source_bytes, ids)).decode() == text


@settings(derandomize=True, deadline=None)
@given(st.text())
@example("İstanbul ẞ Ⱥb ǅ ΟΔΟΣ 龘A McDonald")
def test_folded_pieces_stand_for_as_many_characters(folding, text):
    assert len(b"".join(map(folding.source_bytes, folding.encode_source(text))).decode()) == len(text)
