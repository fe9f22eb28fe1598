"""The unmodified clients of DeepL and LibreTranslate, and the requests that Weblate makes."""

import io
import xml.etree.ElementTree as ElementTree

import deepl
import pytest
from libretranslatepy import LibreTranslateAPI

from serving import served, serving


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    models = served(terms={"pump": "Pumpe", "valve": "Ventil"}), served(lambda attempt: "Hello.", "zh-en")
    with serving(tmp_path_factory.mktemp("store"), *models) as client, pytest.MonkeyPatch.context() as patch:
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr(deepl.http_client, "max_network_retries", 0)
        yield client


@pytest.fixture
def client(http):
    return deepl.DeepLClient("any key", server_url=http.url)


def german(client, text, **options):
    return client.translate_text(text, source_lang="EN", target_lang="DE", **options).text


def test_text(client):
    before = client.get_usage().character.count
    results = client.translate_text(["The pump runs.\r\n\n  Stop it. ", "", "a < b & c"], target_lang="DE")
    assert [result.text for result in results] == ["THE Pumpe RUNS.\r\n\n  STOP IT. ", "", "A < B & C"]
    assert (results[2].detected_source_lang, results[2].billed_characters) == ("EN", 9)
    assert client.get_usage().character.count == before + 28 + 9
    assert client.translate_text("你好。", target_lang="EN-GB").text == "Hello."
    assert german(client, "The pump\nruns.", split_sentences="nonewlines") == "THE Pumpe RUNS."


def test_languages(client):
    assert [language.code for language in client.get_source_languages()] == ["EN", "ZH"]
    assert [language.code for language in client.get_target_languages()] == ["DE", "EN", "EN-GB", "EN-US"]
    pairs = [(pair.source_lang, pair.target_lang) for pair in client.get_glossary_languages()]
    assert pairs == [("en", "de"), ("zh", "en")]
    with pytest.raises(deepl.DeepLException, match="translates en-de, zh-en"):
        client.translate_text("Hello.", target_lang="FR")


def test_hints_are_taken_and_demands_are_refused(client):
    hints = {"formality": "prefer_more", "context": "A manual.", "model_type": "prefer_quality_optimized"}
    assert german(client, "Stop.", preserve_formatting=True, split_sentences="0", **hints) == "STOP."
    for demand in ({"formality": "more"}, {"style_rule": "x"}, {"custom_instructions": ["Rhyme."]}):
        with pytest.raises(deepl.DeepLException, match=r"Bad request.*not supported"):
            german(client, "Stop.", **demand)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ('Start <x id="6"></x> with the pump.', {"ignore_tags": "x"}, 'START <x id="6"></x> WITH THE Pumpe.'),
        ("Run <k>a <k>pump</k> b</k> now.", {"ignore_tags": ["j", "k"]}, "RUN <k>a <k>pump</k> b</k> NOW."),
        ('Stop the <n:g a="x>y">pump</n:g> now.', {}, 'STOP THE <n:g a="x>y">Pumpe</n:g> NOW.'),
        ("Salt &amp; oil &lt; gas &own; too", {}, "SALT &amp; OIL &lt; GAS &own; TOO"),
        ("<d>\n <t>A pump</t>\n <!-- so --><p>Stop it</p>\n</d>", {}, None),
        ("Go on<q>Stop it</q>", {"splitting_tags": "q"}, "GO ON<q>STOP IT</q>"),
        ("Go <![CDATA[a<b]]> on <open> now", {}, "GO <![CDATA[a<b]]> ON <open> NOW"),
        ("<x>kept</x>", {"ignore_tags": "x"}, "<x>kept</x>"),
    ],
)
def test_xml(client, text, options, expected):
    expected = expected or "<d>\n <t>A Pumpe</t>\n <!-- so --><p>STOP IT</p>\n</d>"
    assert german(client, text, tag_handling="xml", **options) == expected


def test_an_ignored_element_must_end(client):
    with pytest.raises(deepl.DeepLException, match="<x> is not closed"):
        german(client, "Stop <x>the pump.", tag_handling="xml", ignore_tags="x")


def test_a_term_cannot_add_markup(client):
    glossary = client.create_glossary("odd", "EN", "DE", {"pump": "<P&P>"})
    result = german(client, "Stop the <b>pump</b> now.", tag_handling="xml", glossary=glossary)
    assert ElementTree.fromstring(f"<r>{result}</r>").find("b").text == "<P&P>"


def test_html(client):
    text = '<p title="Stop">A <b>pump</b> <span translate="no">pump</span> or <q>pump</q> runs</p>'
    expected = '<p title="STOP">A <b>Pumpe</b> <span translate="no">pump</span> OR <q>pump</q> RUNS</p>'
    assert german(client, text, tag_handling="html", ignore_tags="q") == expected


def test_v2_glossaries(client):
    entries = {"pump": "Förderer", '"big" tank': "Großtank"}
    glossary = client.create_glossary("Kunde", "EN", "DE", entries)
    assert (glossary.name, glossary.entry_count, glossary.ready) == ("Kunde", 2, True)
    assert client.get_glossary_entries(glossary) == entries
    assert client.get_glossary(glossary.glossary_id).creation_time == glossary.creation_time
    assert glossary.glossary_id in [found.glossary_id for found in client.list_glossaries()]
    assert german(client, "A pump and a valve.", glossary=glossary) == "A Förderer AND A Ventil."
    assert german(client, "A pump.") == "A Pumpe."
    client.delete_glossary(glossary)
    with pytest.raises(deepl.GlossaryNotFoundException):
        client.get_glossary(glossary.glossary_id)
    table = 'source,Quelle\r\n"a, b",c,en,de\r\ncat,chat,en,fr\r\n'
    from_csv = client.create_glossary_from_csv("csv", "EN", "DE", table)
    assert client.get_glossary_entries(from_csv) == {"source": "Quelle", "a, b": "c"}


def test_v3_glossaries(client):
    def dictionary(entries, source="EN", target="DE"):
        return deepl.api_data.MultilingualGlossaryDictionaryEntries(source, target, entries)

    def translated():
        return german(client, "A tank, a hose.", glossary=glossary)

    both = [dictionary({"tank": "Behälter"}), dictionary({"泵": "pump"}, "ZH", "EN")]
    glossary = client.create_multilingual_glossary("Kunde", both)
    assert translated() == "A Behälter, A HOSE."
    client.update_multilingual_glossary_dictionary(glossary, dictionary({"hose": "Schlauch"}))
    assert translated() == "A Behälter, A Schlauch."
    assert (
        client.replace_multilingual_glossary_dictionary(glossary, dictionary({"hose": "Rohr"})).entry_count
        == 1
    )
    assert translated() == "A TANK, A Rohr."
    other = client.create_multilingual_glossary("more", [dictionary({"tank": "Fass"})])
    assert german(client, "A tank, a hose.", glossary_ids=[glossary, other]) == "A Fass, A Rohr."
    assert client.update_multilingual_glossary_name(glossary, "Neu").name == "Neu"
    [found] = client.get_multilingual_glossary_entries(glossary, "ZH", "EN").dictionaries
    assert found.entries == "泵\tpump"
    client.delete_multilingual_glossary_dictionary(glossary, source_lang="EN", target_lang="DE")
    with pytest.raises(deepl.DeepLException, match="no dictionary for en-de"):
        translated()
    client.delete_multilingual_glossary(glossary)
    assert glossary.glossary_id not in [found.glossary_id for found in client.list_multilingual_glossaries()]


def test_documents(client):
    glossary = client.create_glossary("Kunde", "EN", "DE", {"tank": "Behälter"})
    languages = {"source_lang": "EN", "target_lang": "DE", "glossary": glossary}
    handle = client.translate_document_upload(
        "# A tank\n\nThe `pump` pump.\n", filename="手册.md", **languages
    )
    assert client.translate_document_wait_until_done(handle).billed_characters
    with pytest.raises(deepl.DeepLException, match="Not found"):
        client.translate_document_get_status(deepl.DocumentHandle(handle.document_id, "another key"))
    client.translate_document_download(handle, output := io.BytesIO())
    assert output.getvalue().decode() == "# A Behälter\n\nTHE `pump` Pumpe.\n"
    with pytest.raises(deepl.DeepLException, match="Not found"):
        client.translate_document_download(handle, io.BytesIO())
    client.translate_document("你好。\n", output := io.BytesIO(), filename="a.txt", target_lang="EN-US")
    assert output.getvalue() == b"Hello.\n"
    for name, reason in (("a.pdf", "not supported"), ("a.xlf", "a.xlf, line 1: not valid XML")):
        with pytest.raises(deepl.DeepLException, match=reason):
            client.translate_document_upload("<a", filename=name, target_lang="DE")


def test_what_weblate_sends(http):
    def codes(resource, side):
        found = http.get("/v3/languages", params={"resource": resource}).json()
        return {language["lang"].upper() for language in found if language[f"usable_as_{side}"]}

    assert "EN" in codes("translate_text", "source") & codes("glossary", "source")
    assert "DE" in codes("translate_text", "target") & codes("glossary", "target")
    dictionary = {"source_lang": "en", "target_lang": "de", "entries": "file\tAkte", "entries_format": "tsv"}
    assert (
        http.post("/v3/glossaries", json={"name": "weblate:1", "dictionaries": [dictionary]}).status_code
        == 201
    )
    id = {found["name"]: found["glossary_id"] for found in http.get("/v3/glossaries").json()["glossaries"]}[
        "weblate:1"
    ]
    http.put(
        f"/v3/glossaries/{id}/dictionaries", json=dictionary | {"entries": "file\tDatei"}
    ).raise_for_status()
    http.patch(f"/v3/glossaries/{id}", json={"name": "weblate:2"}).raise_for_status()
    body = {"text": ['The file <x id="9"></x> isn&#x27;t here.'], "source_lang": "EN", "target_lang": "DE"}
    body |= {"formality": "default", "tag_handling": "xml", "ignore_tags": ["x"], "glossary_id": id}
    [result] = http.post("/v2/translate", json=body).json()["translations"]
    assert result == {"detected_source_language": "EN", "text": 'THE Datei <x id="9"></x> ISN\'T HERE.'}


def test_deepl_as_a_form(http):
    form = {
        "text": ["A pump", "Go <a>on</a>"],
        "target_lang": "de",
        "source_lang": "",
        "outline_detection": "0",
    }
    answer = http.post("/v2/translate", data=form | {"tag_handling": "xml", "ignore_tags": "a,b"}).json()
    assert [result["text"] for result in answer["translations"]] == ["A Pumpe", "GO <a>on</a>"]


def test_libretranslate(http):
    client = LibreTranslateAPI(http.url, api_key="any")
    assert client.translate("The pump & the valve.", "en", "de") == "THE Pumpe & THE Ventil."
    assert client.translate("你好。", "auto", "en") == client.translate("你好。", "zh-Hans", "en") == "Hello."
    assert client.detect("你好。") == [{"language": "zh", "confidence": 100}]
    assert {"code": "en", "name": "English", "targets": ["de"]} in client.languages()
    given = {"q": "A <b>pump</b>", "source": "en", "target": "de", "format": "html"}
    parts = {name: (None, value) for name, value in given.items()}
    for way in ({"json": given}, {"data": given}, {"params": given}, {"files": parts}):
        assert http.post("/translate", **way).json() == {"translatedText": "A <b>Pumpe</b>"}
    assert http.post("/translate", json=given | {"q": ["a", "b"]}).json() == {"translatedText": ["A", "B"]}
    assert "not supported" in http.post("/translate", json=given | {"target": "fr"}).json()["error"]


def test_libretranslates_alternatives(tmp_path):
    with serving(tmp_path, served(lambda attempt: ["Halt.", "Stopp.", "Aus."])) as http:
        answer = http.post(
            "/translate", json={"q": "Stop.", "source": "en", "target": "de", "alternatives": 1}
        )
    assert answer.json() == {"translatedText": "Halt.", "alternatives": ["Stopp."]}
