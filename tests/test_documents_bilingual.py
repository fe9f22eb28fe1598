"""PO and XLIFF."""

import io

import pytest
from babel.messages.pofile import read_po

from document_samples import lines_in, translated, xliff, xliff2
from termnmt import TermnmtError
from termnmt.documents.pairs import read_reviewed_pairs

HEADER = 'msgid ""\nmsgstr ""\n"Language: de\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
HEADER += '"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n\n'
NEW = 'state="needs-review-translation" state-qualifier="mt-suggestion"'


def test_po_keeps_translations_and_marks_new_ones_fuzzy():
    old = '# note\nmsgctxt "menu"\nmsgid "Open"\nmsgstr "Öffnen"\n\n'
    new = (
        '#: a.c:1\n#| msgid "x"\nmsgctxt "door"\nmsgid ""\n"Open "\n"\\"it\\"\\n"\nmsgstr ""\n\n'
        '#~ msgid "a"\n'
    )
    expected = new.replace("#|", "#, fuzzy\n#|").replace('msgstr ""', 'msgstr "OPEN \\"IT\\"\\n"')
    assert translated("a.po", HEADER + old + new) == HEADER + old + expected
    again = translated("a.po", HEADER + old, retranslate=True)
    assert again == HEADER + '# note\n#, fuzzy\nmsgctxt "menu"\nmsgid "Open"\nmsgstr "OPEN"\n\n'


@pytest.mark.parametrize(
    ("language", "singular", "forms"),
    [
        ("zh", "one file", ("%d FILES",)),
        ("de", "one file", ("ONE FILE", "%d FILES")),
        ("ru", "%d file", ("%d FILE", "%d FILES", "%d FILES")),
        ("ru", "one file", ("%d FILES",) * 3),  # the first form also serves 21
    ],
)
def test_a_template_gets_the_plural_forms_and_header_of_its_language(language, singular, forms):
    template = (
        'msgid ""\nmsgstr ""\n"Language: \\n"\n"Content-Type: text/plain; charset=CHARSET\\n"\n'
        '"Plural-Forms: nplurals=INTEGER; plural=EXPRESSION;\\n"\n\n'
        f'#, c-format\nmsgid "{singular}"\nmsgid_plural "%d files"\nmsgstr[0] ""\nmsgstr[1] ""\n'
    )
    result = translated("a.pot", template, langs=f"en-{language}")
    catalog = read_po(io.StringIO(result), abort_invalid=True)
    assert (str(catalog.locale), catalog.charset, catalog.num_plurals) == (language, "utf-8", len(forms))
    assert tuple(catalog[singular].string) == forms and catalog[singular].fuzzy


def test_po_fills_only_the_empty_plural_forms_and_adds_a_missing_header():
    result = translated("a.po", 'msgid "cat"\nmsgid_plural "cats"\nmsgstr[0] "Katze"\nmsgstr[1] ""')
    assert result.endswith('msgstr[0] "Katze"\nmsgstr[1] "CATS"') and '"Language: de\\n"' in result


@pytest.mark.parametrize(
    ("flag", "source", "line", "reply", "written"),
    [
        ("c-format", "%s has %d", "<x1/> has <x2/>", "<x2/> hat <x1/>", "%2$d hat %1$s"),
        ("c-format", "%s has %d", "<x1/> has <x2/>", "<x1/> hat <x2/>", "%s hat %d"),
        ("python-format", "%s has %d", "<x1/> has <x2/>", "<x2/> hat <x1/>", "%s hat %d"),
        ("python-format", "%(n)s%% done", "%(n)s% done", "%(n)s % fertig, 5%", "%(n)s %% fertig, 5%%"),
        ("no-c-format", "5% done", "5% done", "5% fertig", "5% fertig"),
    ],
)
def test_a_format_string_stays_valid(flag, source, line, reply, written):
    result = translated("a.po", f'{HEADER}#, {flag}\nmsgid "{source}"\nmsgstr ""\n', {line: reply})
    assert result == f'{HEADER}#, fuzzy, {flag}\nmsgid "{source}"\nmsgstr "{written}"\n'


@pytest.mark.parametrize(
    ("source", "line", "reply", "written"),
    [
        ("&Open...", "Open...", "打开...", "打开(&O)..."),
        ("Save _As", "Save As", "Speichern als", "Speichern _als"),
        ("E&xit {x}", "Exit {x}", "{x} Ende", "{x} Ende(&X)"),
        *((text, text, "x", "x") for text in ("R&D", "a &amp; b", "file_name", "_a_", "u?a=1&b=2")),
    ],
)
def test_an_access_key_is_hidden_from_the_model(source, line, reply, written):
    result = translated("a.po", f'{HEADER}msgid "{source}"\nmsgstr ""', {line: reply})
    assert result.endswith(f'msgstr "{written}"')


def test_po_in_its_declared_encoding_comes_out_as_utf8():
    text = HEADER + 'msgid "a"\nmsgstr "Größe"\n'
    assert translated("a.po", text.replace("UTF-8", "ISO-8859-1").encode("latin-1")) == text.encode()


def test_the_languages_of_a_bilingual_file_must_be_the_models():
    file = HEADER + 'msgid "cat"\nmsgstr "Katze"\n'
    with pytest.raises(TermnmtError, match="into de, but the model translates en-zh"):
        translated("a.po", file, langs="en-zh")
    result = translated("a.po", file, langs="en-zh", retranslate=True)
    assert '"Language: zh\\n"' in result and "nplurals=1" in result and "Katze" not in result
    with pytest.raises(TermnmtError, match="source in en-US"):
        translated("a.xlf", xliff(""), langs="fr-de", retranslate=True)
    assert 'target-language="de"' in translated("a.xlf", xliff("", 'source-language="en"'))


def test_xliff_codes_follow_their_words_and_text_is_escaped():
    bold = '<bpt id="1">&lt;b></bpt>{}<ept id="1">&lt;/b></ept>'
    kept = '<mrk mtype="protected">Acme</mrk>'
    source = f'\n <source>Use {bold.format("red")}\n  <g id="2">ink</g> <x id="3"/> {kept}</source>'
    reply = {"Use <g1>red</g1> <g2>ink</g2> <x3/> <x4/>": "<x4/> <g2>A&B</g2> <x3/> <g1><rot></g1>"}
    target = (
        f'\n <target {NEW}>{kept} <g id="2">A&amp;B</g> <x id="3"/> {bold.format("&lt;rot&gt;")}</target>'
    )
    unit = '<trans-unit id="1">{}</trans-unit>'
    assert translated("a.xlf", xliff(unit.format(source)), reply) == xliff(unit.format(source + target))


def test_xliff_leaves_what_is_locked_or_translated():
    file = xliff(
        '<group translate="no"><trans-unit id="1"><source>one</source></trans-unit>'
        '<trans-unit id="2" translate="yes"><source>two</source></trans-unit></group>'
        '<trans-unit id="3" mq:locked="locked"><source>three</source><target/></trans-unit>'
        '<trans-unit id="4" approved="yes"><source>four</source><target>vier</target></trans-unit>'
        '<trans-unit id="5"><source>five</source><target state="new">five</target>'
        "<alt-trans><source>six</source><target/></alt-trans></trans-unit>"
    )
    assert lines_in("a.mqxliff", file) == ["two", "five"]
    again = translated("a.mqxliff", file, retranslate=True)
    assert f'approved="no"><source>four</source><target {NEW}>FOUR<' in again and "THREE" not in again


def segments(*texts):
    marks = (f'<mrk mtype="seg" mid="{n}"' + (f">{t}</mrk>" if t else "/>") for n, t in enumerate(texts, 1))
    return f'<g id="1">{" ".join(marks)}</g>'


def test_segments_are_filled_one_by_one():
    source = f"<source>x</source><seg-source>{segments('a.', 'b.', 'c.')}</seg-source>"
    unit = f'<trans-unit id="1">{source}{{}}</trans-unit>'
    added = f"<target {NEW}>{segments('A.', 'B.', 'C.')}</target>"
    assert translated("a.xlf", xliff(unit.format(""))) == xliff(unit.format(added))
    trados = '<target>{}</target><sdl:seg-defs><sdl:seg id="1" conf="Translated"/><sdl:seg id="2"{}/>'
    trados += '<sdl:seg id="3" locked="true"/></sdl:seg-defs>'
    before = trados.format(segments("Ah.", "", ""), ' percent="0"')
    after = trados.format(segments("Ah.", "B.", ""), ' conf="Draft" origin="mt" origin-system="termnmt"')
    assert translated("a.sdlxliff", xliff(unit.format(before))) == xliff(unit.format(after))


def test_xliff_2():
    source = (
        '<source>a <pc id="1">b</pc> <sc id="2"/>c<ec startRef="2"/> <mrk id="3" translate="no">d</mrk> '
        '<sm id="4" translate="no"/>e<em startRef="4"/></source>'
    )
    target = (
        source.replace("source", "target").replace(">a ", ">A ").replace(">b<", ">B<").replace(">c<", ">C<")
    )
    rest = (
        '<ignorable><source>f</source></ignorable></unit><unit id="2" translate="no"><segment>'
        "<source>g</source></segment></unit>"
    )
    result = translated("a.xlf", xliff2(f'<unit id="1"><segment>{source}</segment>{rest}'))
    marks = 'state="initial" subState="termnmt:needs-review"'
    assert result == xliff2(f'<unit id="1"><segment {marks}>{source}{target}</segment>{rest}')


def test_reviewed_pairs_of_a_po_file(tmp_path):
    (path := tmp_path / "a.po").write_text(
        HEADER + 'msgid "cat"\nmsgid_plural "cats"\nmsgstr[0] "Katze"\nmsgstr[1] "Katzen"\n\n'
        '#, fuzzy\nmsgid "dog"\nmsgstr "Maus"\n\nmsgid "new"\nmsgstr ""\n\n'
        '#, fuzzy\n#~ msgid "old"\n#~ msgstr "alt"\n\nmsgid "cow"\nmsgstr "Kuh"\n'
    )
    found = read_reviewed_pairs(path)
    assert found.pairs == [("cat", "Katze"), ("cats", "Katzen"), ("cow", "Kuh")] and found.lines == [7, 7, 23]
    assert found[2:] == (None, "de", {"fuzzy": 1, "obsolete": 1})


def test_reviewed_pairs_of_xliff_share_their_codes_and_leave_out_machine_translation():
    file = xliff(
        '<trans-unit id="1"><source><g id="a">red</g> <x id="b"/></source>'
        '<target state="final"><x id="b"/> <g id="a">rot</g></target></trans-unit>'
        '<trans-unit id="2"><source>a</source><target state-qualifier="fuzzy-match">b</target></trans-unit>'
        '<trans-unit id="3"><source>new</source></trans-unit>'
    )
    found = read_reviewed_pairs("a.xlf", data=translated("a.xlf", file.encode()))
    assert found.pairs == [("<g1>red</g1> <x2/>", "<x2/> <g1>rot</g1>")]
    assert found[2:] == ("en-US", "de-DE", {"fuzzy": 1, "unreviewed": 1})
