"""The promise, end to end, on a small trained model."""

import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from termnmt import Glossary, TermnmtError, Translator, evaluate, train

STRATEGIES = ["auto", "placeholder", "tag", "constrained"]
every_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


@pytest.fixture(scope="module")
def lines(sample):
    return (sample / "dev_en.txt").read_text(encoding="utf-8").splitlines()


@pytest.fixture(scope="module")
def glossary(sample):
    return Glossary.load(sample / "en-zh.dic")


def one(translator, line, terms=None, **options):
    """Repair would hide a failure of the search, so none may be needed."""
    [result] = translator.translate([line], terms, **options)
    assert {"inserted", "removed"}.isdisjoint(issue.kind for issue in result.issues), result
    return result


def test_an_unseen_term_lands_where_the_sentence_needs_it(translator):
    pairs = {
        "Please wear a respirator.": "请戴防毒面具。",
        "The nurse must wear a respirator.": "护士必须戴防毒面具。",
        "I bought a respirator yesterday.": "我昨天买了一个防毒面具。",
        "The respirator is on the table.": "防毒面具在桌子上。",
        "Where is the respirator?": "防毒面具在哪里？",
    }
    terms = {"respirator": "防毒面具"}
    result, *_ = results = translator.translate(list(pairs), terms)
    moved = ["防毒面具" + found.text.replace("防毒面具", "") for found in results]
    placed, at_start = (
        evaluate(o, list(pairs.values()), list(pairs), terms).placement for o in (results, moved)
    )
    assert placed > max(0.5, at_start), results
    assert result.to_json()["terms"] == [
        {"source": "respirator", "start": 14, "end": 24, "target": "防毒面具", "status": "placed"}
        | {"target_start": (start := result.text.index("防毒面具")), "target_end": start + 4}
    ]


@every_strategy
@pytest.mark.parametrize("beam", [1, 4])
@pytest.mark.parametrize(
    ("line", "terms", "counts"),
    [
        ("The fox saw a fox and a fox.", {"fox": "狐狸"}, {"狐狸": 3}),
        (
            "A neural network is a network.",
            {"network": "网络", "neural network": "神经网络"},
            {"网络": 2, "神经网络": 1},
        ),
        (
            "Network security needs a network.",
            {"network": "网络", "network security": "网络安全"},
            {"网络": 2, "网络安全": 1},
        ),
        ("I saw a dragon.", {"dragon": "龘"}, {"龘": 1}),
        ("I like DNA RNA.", {"DNA": "DNA", "RNA": "RNA"}, {"DNA": 1, "RNA": 1}),
        ("I have COVID-19.", {"covid-19": "covid-19"}, {"COVID-19": 1}),
        ("face mask", {"face mask": "口罩"}, {"口罩": 1}),
        ("Wear a mask.", {"mask": {"targets": ["口罩"], "forbidden": ["口罩", "罩"]}}, {"口罩": 1}),
    ],
)
def test_hard_cases(translator, strategy, beam, line, terms, counts):
    result = one(translator, line, terms, strategy=strategy, beam=beam)
    assert all(result.text.count(target) >= count for target, count in counts.items())
    assert {term.status for term in result.terms} == {"placed"}


@every_strategy
@pytest.mark.parametrize("separator", [" ", ", "])
def test_forty_terms_at_beam_one(translator, strategy, separator):
    terms = {
        f"x{a}{b}": chr(0x5100 + 8 * i + j) * 2
        for i, a in enumerate("abcde")
        for j, b in enumerate("abcdefgh")
    }
    result = one(translator, f"I like {separator.join(terms)}.", terms, strategy=strategy, beam=1)
    assert all(target in result.text for target in terms.values())
    assert [term.status for term in result.terms] == ["placed"] * 40


@every_strategy
def test_each_line_of_a_shuffled_batch_gets_only_its_own_terms(translator, lines, strategy):
    shuffled = random.Random(0).sample(lines, 40)
    targets = [chr(0x9F00 + number) for number in range(40)]
    own = [{max(re.findall("[A-Za-z]+", line), key=len): target} for line, target in zip(shuffled, targets)]
    results = translator.translate(shuffled, own, strategy=strategy, batch_size=7)
    assert [(r.source, r.terms[0].status) for r in results] == [(line, "placed") for line in shuffled]
    assert [set(result.text) & set(targets) for result in results] == [{target} for target in targets]


def test_a_term_given_for_a_line_is_owed_even_if_it_is_not_there(translator):
    result = one(translator, "I am tired. He needs a doctor.", [{"doctoral": "博士"}])
    assert "博士" in result.text.split("。", 1)[1]
    assert [(term.start, term.end, term.status) for term in result.terms] == [(None, None, "placed")]


@every_strategy
def test_a_forbidden_rendering_is_banned_only_where_its_term_occurs(translator, strategy):
    both = ["The doctor is busy.", "The doctor is in the office."]
    usual = [result.text for result in translator.translate(both, strategy=strategy)]
    words = [text[:2] for text in usual]
    free, banned = translator.translate(both, {"office": {"forbidden": words}}, strategy=strategy)
    assert words[0] in free.text and not any(word in banned.text for word in words)


def test_the_model_chooses_among_targets_and_can_be_held_to_one(translator, doctor_lines):
    results = translator.translate(doctor_lines, {"doctor": ["香蕉", "医生"]})
    assert sum(result.terms[0].target == "医生" for result in results) >= 9, results
    lines = ["The doctor is busy.", "I need a doctor.", "Where is the doctor?"] * 2
    lines.append("The teacher is a doctor.")
    results = translator.translate(lines, {"doctor": ["大夫", "医师", "老师"]}, consistent=True)
    assert len({result.terms[0].target for result in results}) == 1


def test_a_clients_own_word_replaces_the_usual_one(translator, doctor_lines):
    plain, usual, own = (
        [result.text for result in translator.translate(doctor_lines, terms)]
        for terms in (None, {"doctor": "医生"}, {"doctor": "大夫"})
    )
    assert sum(map(str.__eq__, plain, usual)) >= 9, (plain, usual)
    assert all("大夫" in text for text in own) and sum("医" not in text for text in own) >= 9, own


def test_soft_terms_may_be_declined(translator):
    result = one(translator, "The doctor is busy.", {"doctor": "龘靐齉"}, soft=True, strategy="constrained")
    assert "龘" not in result.text and result.terms[0].status == "missing"


@every_strategy
def test_numbers_and_protected_text_survive(translator, strategy):
    kept = ["197042", "https://example.org/a_(b)?c=1", "me@example.org", "{{name}}", "{0}", "%s"]
    result = one(translator, f"Send 20 billion books to {' and '.join(kept)} today.", strategy=strategy)
    assert all(text in result.text for text in [*kept, "200亿"])
    assert result.terms == []


@every_strategy
def test_a_target_too_long_to_spell_takes_a_slot(translator, strategy):
    targets = ["龘" * 2000, "靐" * 2000]
    assert targets[0] in one(translator, "I need a fox.", {"fox": targets}, strategy=strategy).text


def test_more_absent_terms_than_the_search_can_take_are_repaired(translator):
    terms = {f"x{number}": f"{chr(0x5100 + number)}龘" for number in range(400)}
    [result] = translator.translate(["I am tired."], [terms], beam=1)
    assert all(target in result.text for target in terms.values())
    assert [term.status for term in result.terms].count("repaired") == 300


def test_a_huge_address_and_a_lone_surrogate_are_only_text(translator):
    address = "https://example.org/" + "qz" * 50_000
    assert address in one(translator, f"I need {address} \ud800 today.").text


def test_layout_is_kept(full_translator):
    lines = ["", "   ", "  I am tired.\tI need a doctor. ", "* * *", "I am tired.", "I need a doctor."]
    *layout, first, second = (result.text for result in full_translator.translate(lines))
    assert layout == ["", "   ", f"  {first}\t{second} ", "* * *"]


def test_a_long_paragraph_is_translated_in_full(full_translator, lines, glossary):
    apart = full_translator.translate(lines, glossary)
    assert one(full_translator, " ".join(lines), glossary).text == "".join(result.text for result in apart)


def test_an_endless_sentence_loses_no_term(translator):
    assert one(translator, "the fox and " * 300, {"fox": "狐狸"}).text.count("狐狸") == 300


@every_strategy
def test_the_batch_size_changes_no_result_but_by_rounding(
    translator, full_translator, lines, glossary, strategy
):
    for loaded, least in [(full_translator, 30), (translator, 27)]:
        runs = [loaded.translate(lines[:30], glossary, strategy=strategy, batch_size=n) for n in (1, 7, 64)]
        assert sum(a.text == b.text == c.text for a, b, c in zip(*runs)) >= least


def test_threads_can_share_a_translator(translator, lines, glossary):
    expected = [one(translator, line, glossary).text for line in lines[:24]]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda line: one(translator, line, glossary).text, lines[:24])) == expected


def test_n_best_lists_are_distinct_and_keep_the_promise(translator):
    best = one(translator, "I need a fox. The doctor is busy.", {"fox": "狐狸"}, nbest=5)
    texts = [best.text, *(alternative.text for alternative in best.alternatives)]
    assert len(set(texts)) == 5 and all("狐狸" in text for text in texts)


def test_a_larger_length_reward_gives_longer_output(translator, lines):
    short, long = (sum(len(r.text) for r in translator.translate(lines, length_reward=x)) for x in (-2, 4))
    assert short < long


def test_attention_follows_the_translation(translator):
    line = "The doctor needs a respirator. I am tired."
    found = translator.attention(line, {"respirator": "防毒面具"})
    assert found.text == "".join(found.target) == one(translator, line, {"respirator": "防毒面具"}).text
    assert found.weights.shape == (len(found.target), len(found.source))
    assert found.weights.sum(1) == pytest.approx(1, abs=1e-4)
    assert [found.source[slice(*span)] for span in found.source_terms] == [["respirator"]]
    linked = {found.text[slice(*target)]: line[slice(*source)] for source, target in found.alignments}
    assert linked["防毒面具"] == "respirator"


TEXT = st.text(st.characters(codec="utf-8", exclude_categories=["Cc", "Cf", "Z"]), min_size=1, max_size=5)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(TEXT, min_size=1, max_size=4), st.text(max_size=20), st.sampled_from(STRATEGIES))
def test_the_promise_holds_on_arbitrary_text(translator, targets, noise, strategy):
    terms = dict(zip(["fox", "owl", "elk", "yak"], targets))
    line = f"{noise} I like {' and '.join(terms)} ."
    [result] = translator.translate([line], terms, strategy=strategy, beam=2)
    assert all(target in result.text for target in targets)
    assert "missing" not in {term.status for term in result.terms}


def test_bad_calls_are_refused(translator, model):
    for call, message in [
        (lambda: translator.translate("one string"), "list of lines"),
        (lambda: translator.translate(["a", "b"], [{}]), "2 lines but 1"),
        (lambda: translator.translate(["a"], beam=0), "beam"),
        (lambda: translator.translate(["a"], baem=2), "baem"),
        (lambda: Translator.load(model, langs="en-de"), "translates en-zh"),
    ]:
        with pytest.raises(TermnmtError, match=message):
            call()


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    """Reproduces its training pairs, and knows only the `constrained` strategy."""
    folder = tmp_path_factory.mktemp("german")
    pairs = ["I see the dogs.\tIch sehe die Hunde.", "I see the category.\tIch sehe die Kategorie."]
    (folder / "pairs.txt").write_text("\n".join(pairs), encoding="utf-8")
    train(folder / "pairs.txt", folder / "model", langs="en-de", steps=60, teach=[], tokenizer="characters")
    return Translator.load(folder / "model")


def test_a_strategy_that_was_not_taught_is_refused(german):
    with pytest.raises(TermnmtError, match="not taught the tag strategy"):
        german.translate(["I see the dogs."], strategy="tag")


def test_the_start_of_a_longer_word_is_not_the_term(german):
    result = one(german, "I see the category.", {"category": "Kate"})
    assert re.search(r"\bKaten?\b", result.text) and result.terms[0].status == "placed"


def test_an_inflected_target_counts_unless_the_exact_one_is_asked_for(german):
    inflected = one(german, "I see the dogs.", {"dog": "Hund"})
    assert (
        re.fullmatch("Hund(e|en|es|s)", inflected.terms[0].target) and inflected.terms[0].status == "placed"
    )
    assert re.search(r"\bHund\b", one(german, "I see the dogs.", {"dog": "Hund"}, inflect=False).text)
    assert re.search(r"\bKöter[ns]?\b", one(german, "I see the dogs.", {"dog": "Köter"}).text)
