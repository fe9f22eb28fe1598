import json
import subprocess
import sys

import openpyxl
import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.significance import PairedTest

from termnmt.errors import TermnmtError
from termnmt.evaluation import wmt21
from termnmt.evaluation.metrics import bleu_by_length, evaluate
from termnmt.evaluation.text_files import read_source
from termnmt.evaluation.wmt_metrics import TaggedReference, exact_matches, term_edit_rate
from termnmt.language.pairs import Langs
from termnmt.results import Translation
from termnmt.terms.glossary import Glossary
from termnmt.terms.json_lines import match_json_lines
from termnmt.text.files import read_lines, read_text
from termnmt.text.outputs import write_lines

SOURCES = ["Please wear a mask indoors.", "The virus and the mask.", "Good morning."]
REFERENCES = ["请在室内戴口罩出行。", "病毒和口罩。", "早上好。"]
OUTPUTS = ["请在室内戴口罩出行。", "病毒和面具。", "早安。"]
TERMS = {"mask": {"targets": "口罩", "forbidden": "面具"}, "virus": "病毒"}
SGML = """<refset setid="t" trglang="fr"><doc docid="d">
<seg id="1"> il a une <term src="cough" tgt="toux"> toux </term> , très sèche </seg>
<seg id="2"> les <term src="mask" tgt="masque|écran"> masques </term> aident </seg>
</doc></refset>"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, lines in {"src": SOURCES, "ref": REFERENCES, "hyp": OUTPUTS}.items():
        write_lines(name, lines)
    write_lines("terms.tsv", ["mask\t口罩", "virus\t病毒"])
    return tmp_path


@pytest.fixture
def score(run, folder):
    return lambda *args: run("evaluate", "hyp", "--ref", "ref", "--src", "src", "--terms", "terms.tsv", *args)


@pytest.fixture(scope="module")
def corpus(sample):
    """Sources, references, and two outputs that drop words or characters."""
    sides = [read_lines(sample / f"dev_{language}.txt")[:40] for language in ("en", "zh")]
    return {
        language: (lines, [line[2:] for line in lines], [line[:3] + line[5:] for line in lines])
        for language, lines in zip(("en", "zh"), sides)
    }


@pytest.mark.parametrize("language", ["en", "zh"])
def test_standard_metrics_equal_sacrebleu(corpus, language):
    first, second, outputs = corpus[language]
    scores = evaluate(outputs, [first, second], extra=["chrf++", "ter"])
    metric, asian = BLEU(tokenize="zh" if language == "zh" else "13a"), language == "zh"
    bleu = metric.corpus_score(outputs, [first, second])
    assert (scores.bleu, scores.precisions, scores.brevity_penalty) == (bleu.score, bleu.precisions, bleu.bp)
    assert scores.signature == str(metric.get_signature())
    others = CHRF(), CHRF(word_order=2), TER(normalized=asian, asian_support=asian)
    expected = [other.corpus_score(outputs, [first, second]).score for other in others]
    assert [scores.chrf, scores.chrf_plus_plus, scores.ter] == expected


@settings(deadline=None, max_examples=30)
@given(st.lists(st.tuples(*[st.text(" .1ab口", max_size=9)] * 2), min_size=1, max_size=3))
def test_short_and_empty_lines_score_as_in_sacrebleu(lines):
    outputs, references = map(list, zip(*lines))
    scores = evaluate(outputs, references, langs="en-de", extra=["ter"])
    expected = [metric.corpus_score(outputs, [references]).score for metric in (BLEU(), CHRF(), TER())]
    assert [scores.bleu, scores.chrf, scores.ter] == expected


def test_results_are_scored_like_their_text():
    results = [Translation(source, text, 0, []) for source, text in zip(SOURCES, OUTPUTS)]
    expected = evaluate(OUTPUTS, REFERENCES, SOURCES, TERMS)
    assert evaluate(results, REFERENCES, terms=TERMS) == expected
    assert evaluate(iter(results), REFERENCES, SOURCES, TERMS) == expected
    assert bleu_by_length(results, REFERENCES, SOURCES) == bleu_by_length(OUTPUTS, REFERENCES, SOURCES)


@pytest.mark.parametrize(("line", "langs"), [("word ", "en-de"), ("字", "en-zh")])
def test_ter_has_a_limit(caplog, line, langs):
    lines = ["a", line * 501]
    with pytest.raises(TermnmtError, match="line 2 has 501 words"):
        evaluate(["a", "b"], lines, langs=langs, extra=["ter"])
    scores = evaluate(lines, lines, ["cat", "dog"], {"cat": "a"}, langs=langs, extra=["wmt21"])
    assert (scores.exact_match, scores.one_minus_term) == (1, None) and "1-TERm is left out" in caplog.text


def test_translation_and_evaluation_read_a_record_alike(tmp_path):
    line = '{"source": "Wikipedia", "en": "A fox.", "proper": {"fox": "狐狸"}}'
    write_lines(tmp_path / "a.jsonl", [line])
    source = read_source(tmp_path / "a.jsonl", "en-zh")
    [[(text, matches)]] = match_json_lines(
        [[line]], "a", Langs("en", "zh"), Glossary({}).matcher("en-zh").match
    )
    assert (source.lines, source.terms) == (["A fox."], [{"fox": "狐狸"}])
    assert (text, [term.targets for term in matches.requirements]) == ("A fox.", [("狐狸",)])


def test_term_figures():
    scores = evaluate(OUTPUTS, REFERENCES, SOURCES, TERMS)
    assert (scores.terms, scores.reference_term_accuracy, scores.forbidden) == (3, 1, 1)
    assert scores.term_accuracy == scores.term_success == 2 / 3
    assert scores.placement == (1 + 1 / 2) / 2  # 病毒 is followed by 和面, not 和口
    assert scores.consistency == 1 / 2
    assert scores.ter is None
    assert "Term accuracy 66.7% of 3 terms (the reference: 100.0%)" in str(scores)


def test_terms_stuck_on_the_end_lose_on_placement():
    placed, stuck = (
        evaluate([output], REFERENCES[:1], SOURCES[:1], TERMS, extra=["wmt21"])
        for output in ("请在室内戴口罩出行。", "请在室内戴出行。口罩")
    )
    assert placed.term_accuracy == stuck.term_accuracy == stuck.exact_match == 1
    assert (placed.placement, placed.window_overlap_2) == (1, 1)
    assert (stuck.placement, stuck.window_overlap_2) == (0.5, 0.5)
    assert stuck.one_minus_term < placed.one_minus_term


def test_segmented_chinese_scores_alike():
    figures = []
    for outputs, references in [(OUTPUTS, REFERENCES), (map(" ".join, OUTPUTS), map(" ".join, REFERENCES))]:
        figures.append(evaluate(list(outputs), list(references), SOURCES, TERMS, extra=["ter", "wmt21"]))
    assert figures[0] == figures[1]


def test_consistency_counts_the_commonest_rendering():
    outputs = ["Maske", "Schutz", "Maske", "Maske", "nichts", "nichts"]
    terms = {"mask": ["Maske", "Schutz"], "virus": "Virus"}
    assert evaluate(outputs, outputs, ["mask"] * 4 + ["virus"] * 2, terms, langs="en-de").consistency == 3 / 4


def test_inflected_targets_count_on_request():
    args = ["zwei Masken"], ["eine Maske"], ["a mask"], {"mask": "Maske"}
    assert [evaluate(*args, langs="en-de", inflect=flag).term_accuracy for flag in (False, True)] == [0, 1]


def test_bleu_by_length():
    outputs, references = ["a b c d", "e f g h", "x y z w"], ["a b c d", "e f g h", "i j k l"]
    buckets = bleu_by_length(outputs, references, ["s", "s s", "s s s s s"], edges=[2, 4])
    assert buckets == [(0, 2, 2, pytest.approx(100)), (5, 5, 1, 0)]


@pytest.mark.parametrize(
    ("output", "edits"),
    [("a b T c", 0), ("a x T c", 1), ("a b x c", 2), ("a b c", 2), ("a b T c x", 1), ("T a b c", 1), ("", 5)],
)
def test_term_edit_rate(output, edits):
    reference = TaggedReference(("a", "b", "T", "c"), [((2, 3), [("T",)])])
    assert term_edit_rate(tuple(output.split()), reference) == edits / 4


def test_exact_match_uses_a_place_once_and_then_lemmas():
    reference = TaggedReference(("masque",) * 3, [((n, n + 1), [("masque",)]) for n in range(3)])
    assert exact_matches(("masque", "masques", "démasque"), reference, "fr") == (1, 1)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((["a"], ["a", "b"]), "1 line of output but 2 references"),
        (([], []), "no lines"),
        ((["a", None], ["a", "b"]), "line 2 of the outputs is NoneType"),
        (("ab", "ab"), "not one string"),
        ((["a"], ["a"], None, TERMS), "needs the source"),
    ],
)
def test_bad_arguments(args, message):
    with pytest.raises(TermnmtError, match=message):
        evaluate(*args)


def test_sgml_reference_brings_its_terms_and_orders_the_output(run, folder):
    write_lines("ref.sgm", [SGML])
    segments = '<seg id="2">un écran aide</seg><seg id="1">il a la toux très forte</seg>'
    write_lines("hyp.sgm", [f'<tstset><doc docid="d">{segments}</doc></tstset>'])
    scores = json.loads(run("evaluate", "hyp.sgm", "--ref", "ref.sgm", "--json").stdout)
    assert (scores["exact_hits"], scores["term_accuracy"], scores["reference_term_accuracy"]) == (2, 1, 0.5)
    assert scores["window_overlap_2"] == (2 / 4 + 0) / 2  # "a" and "très" of: a une, très sèche
    assert scores["one_minus_term"] == pytest.approx(1 - (3 / 7 + 4 / 3) / 2)


@pytest.mark.parametrize("order", [1, -1])
def test_json_lines_reference_brings_source_and_terms(run, folder, order):
    texts = [("en", "Bank, banking.\nA bond. Debt."), ("zh", "銀行，銀行業。\n債券。")][::order]
    terms = {"bank": ["銀行", "行庫"], "Bond": ["債券"], "debt": ["債務"], "loan": ["債券"]}
    write_lines("ref.jsonl", [json.dumps(dict(texts) | {"proper": terms, "random": {}})])
    write_lines("hyp.jsonl", [json.dumps({"zh": "行庫。\n債券，債券。"})])
    scores = json.loads(run("evaluate", "hyp.jsonl", "--ref", "ref.jsonl", "--json").stdout)
    assert scores["term_success"] == (1 / 2 + 1) / 2  # the reference has no debt, the source no loan


def test_comparison_equals_sacrebleus_paired_test(run, folder, corpus):
    references, first, second = corpus["zh"]
    for name, lines in {"ref": references, "a": first, "b": second}.items():
        write_lines(name, lines)
    found = json.loads(run("evaluate", "a", "b", "a", "--ref", "ref", "--json").stdout)["systems"]
    metrics = {"": BLEU(tokenize="zh", references=[references])}
    expected = PairedTest([("a", first), ("b", second)], metrics, None, "bs")()[1]["BLEU"]
    for system, result in zip(found, expected):
        confidence = system["confidence"]["bleu"]
        assert (confidence["margin"], confidence["p_value"]) == (result.ci, result.p_value)
    assert found[2]["confidence"]["bleu"]["p_value"] == 1


def test_systems_stand_side_by_side(score):
    [row] = [line for line in score("ref", "--by-length").stdout.splitlines() if "Term accuracy" in line]
    assert row.split()[2] == "66.7%" and "100.0% ± 0.0% (p = " in row


def test_tables(score):
    write_lines("terms.tsv", ["mask\t口罩", "virus\t=病毒"])
    assert score("--term-table", "terms.xlsx", "--sentences", "lines.csv").exit_code == 0
    sheet = openpyxl.load_workbook("terms.xlsx").active
    assert [(*row[:6], row[7]) for row in sheet.iter_rows(2, values_only=True)] == [
        ("mask", "口罩", 2, 1, 1, 2, "2"),
        ("virus", "=病毒", 1, 0, 1, 0, "2"),
    ]
    assert sheet["B3"].data_type == "s"
    lines, metric = pandas.read_csv("lines.csv"), BLEU(tokenize="zh", effective_order=True)
    expected = [metric.sentence_score(output, [text]).score for output, text in zip(OUTPUTS, REFERENCES)]
    assert list(lines.bleu) == pytest.approx(expected, abs=1e-4)
    assert list(lines.term_accuracy.fillna(-1)) == [1, 0, -1]


@pytest.mark.parametrize(("least", "status"), [("0.66", 0), ("0.67", 1), ("66", 0), ("67%", 1), ("x", 2)])
def test_fail_under(score, least, status):
    result = score("--fail-under", least)
    assert (result.exit_code, "BLEU" in result.stdout) == (status, status != 2)


def test_no_match_warns_and_fails_the_gate(score):
    write_lines("terms.tsv", ["zebra\t斑马"])
    result = score("--json", "--term-table", "terms.csv")
    assert "Warning: no glossary term was matched" in result.stderr
    assert (result.exit_code, json.loads(result.stdout)["term_accuracy"]) == (0, None)
    assert score("--fail-under", "0.5").exit_code == 1


def test_bad_files_and_usage(run, score):
    assert "also an input" in score("--html", "ref").stderr
    assert read_lines("ref") == REFERENCES
    assert run("evaluate", "hyp", "--ref", "ref", "--terms", "terms.tsv").exit_code == 2
    assert run("evaluate", "hyp", "--ref", "ref", "--fail-under", "1").exit_code == 2
    write_lines("hyp", OUTPUTS[:2])
    result = score()
    assert (result.exit_code, "hyp: has 2 lines but ref has 3" in result.stderr) == (1, True)


def test_a_record_without_its_source_is_named(run, folder):
    write_lines("ref.jsonl", ['{"de": "a", "terms": {"a": "a"}}', '{"en": "b", "de": "b"}'])
    write_lines("hyp.jsonl", ['{"de": "x"}', '{"de": "y"}'])
    assert (
        "ref.jsonl, line 1: expected text under 'en'"
        in run("evaluate", "hyp.jsonl", "--ref", "ref.jsonl").stderr
    )


def test_decomposed_accents_get_a_warning(score):
    write_lines("hyp", ["cafe\u0301", "b", "c"])
    assert "hyp has decomposed accents" in score().stderr


def test_torch_is_not_imported(folder):
    command = "-X importtime -m termnmt_cli evaluate hyp --ref ref --src src --terms terms.tsv --html a.html"
    imports = subprocess.run([sys.executable, *command.split()], capture_output=True, check=True).stderr
    assert b" sacrebleu\n" in imports.replace(b"\r", b"") and b" torch" not in imports


@pytest.mark.real_data
def test_official_wmt25_result(run, real_data):
    output, reference = (real_data / "wmt25-en-zh" / name for name in ("erlendur.jsonl", "documents.jsonl"))
    scores = json.loads(run("evaluate", output, "--ref", reference, "--json").stdout)
    assert (round(scores["bleu"], 2), round(scores["term_success"], 4)) == (57.03, 0.8542)


@pytest.mark.real_data
def test_official_wmt21_result(run, real_data):
    folder = real_data / "wmt21-en-fr"
    result = run(
        "evaluate", folder / "en-fr.dev.txt.truecased.sgm", "--ref", folder / "dev.en-fr.fr.sgm", "--json"
    )
    scores = json.loads(result.stdout)
    assert (scores["terms"], scores["exact_hits"], scores["lemma_hits"]) == (901, 761, 12)
    names = "window_overlap_2", "window_overlap_3", "one_minus_term"
    assert [round(scores[name], 4) for name in names] == [0.3090, 0.3003, 0.5959]


def official_hits(output, terms):
    """Which of `terms` count under the two rules in which the official WMT21 scorer differs from ours."""
    taken = set()
    for term in terms:
        # The reference's own form is accepted only if it is no substring of a listed one.
        own = [] if any(term.source in target for target in term.targets) else [term.source]
        before = len(taken)
        for form in map(str.split, [*term.targets, *own]):  # every form uses up a place, not just the first
            places = {start for start in range(len(output)) if output[start : start + len(form)] == form}
            taken.update(sorted(places - taken)[:1])
        yield len(taken) > before


@pytest.mark.real_data
def test_two_terms_make_the_difference_from_the_official_759(real_data):
    outputs, references = (
        wmt21.read(read_text(real_data / "wmt21-en-fr" / name), name)
        for name in ("en-fr.dev.txt.truecased.sgm", "dev.en-fr.fr.sgm")
    )
    words, total, lost = {segment.id: segment.text.split() for segment in outputs}, 0, {}
    for name, text, terms in references:
        hits = list(official_hits(words[name], terms))
        ours, _ = exact_matches(tuple(words[name]), TaggedReference.annotated(text, terms, "fr"), "fr")
        total += sum(hits)
        if ours != sum(hits):
            lost[name] = [term.source for term, hit in zip(terms, hits) if not hit]
    assert total == 759
    assert lost == {"Wikipedia_handpicked_5/1878": ["infection"], "Wikivoyage_1/2200": ["touche"]}


@pytest.mark.parametrize(
    "segment",
    [
        '<term tgt="infectés|infection"> infectés </term> par l\' <term tgt="infection"> infection </term>',
        'il <term tgt="toucher"> touche </term> la porte',
    ],
)
def test_a_reference_has_all_its_own_terms_unlike_in_the_official_scorer(segment):
    [(_, text, terms)] = wmt21.read(f"<seg>{segment}</seg>", "ref.sgm")
    reference = TaggedReference.annotated(text, terms, "fr")
    assert exact_matches(reference.words, reference, "fr") == (len(terms), 0)
    assert sum(official_hits(text.split(), terms)) == len(terms) - 1


def test_a_ban_does_not_reach_into_an_address_that_the_source_holds():
    source, terms = ["Sign in at https://example.org/login"], {"sign in": {"forbidden": ["login"]}}
    for output, count in [("在https://example.org/login登录", 0), ("在https://example.org/login上login", 1)]:
        assert evaluate([output], [output], source, terms).forbidden == count
