"""Words that serve the grammar and are never terms, in the few languages that have a list here."""

from functools import cache

from termnmt.language.pairs import base_language

# For each language: the words that open a noun phrase, and the other function words.
_LISTS = {
    "en": (
        "a an the my your his her its our their each every any some no another",
        """this these those i me we us you he him she it they them mine yours hers ours theirs myself
        yourself himself herself itself ourselves themselves that who whom whose which what when where why
        how whether there here someone something anyone anything everyone everything everybody somebody
        anybody nobody nothing none all both either neither few less least many more most much other others
        own same several such be am is are was were been being have has had having do does did done can
        cannot could may might must shall should will would about above across after against along among
        around as at before behind below beside between beyond by despite down during except for from in
        inside into like near of off on onto out outside over per since through throughout to toward towards
        under unless unlike until up upon via with within without and or but nor so yet because although
        though while whereas if then than else however therefore thus hence otherwise instead also too very
        just only not never always often sometimes already still again ever even almost rather quite now
        soon once twice please yes etc one two three four five six seven eight nine ten first second third
        january february march april june july august september october november december""",
    ),
    "de": (
        """der die das den dem des ein eine einen einem einer eines dieser diese dieses diesen diesem kein
        keine keinen mein meine meinen sein seine seinen seinem seiner ihr ihre ihren ihrem ihrer jeder jede
        jedes im am zum zur vom beim""",
        """ich du er sie es wir man sich mich dich ihn ihm uns euch ihnen wer was wo wie wann warum etwas
        nichts alle viele einige mehrere andere ist sind war waren hat haben hatte wird werden wurde kann
        können muss müssen soll an auf aus bei bis durch für gegen hinter in mit nach neben ohne seit über
        um unter von vor während wegen zu zwischen und oder aber denn dass weil wenn ob als auch nicht nur
        noch schon sehr so dann hier dort zwei drei vier fünf""",
    ),
    "fr": (
        "le la les l un une des du au aux ce cet cette ces mon ma mes son sa ses notre votre leur leurs",
        """je tu il elle on nous vous ils elles me te se lui y en qui que quoi dont où est sont être a ont
        avoir peut doit à de d dans par pour sur sous avec sans chez entre vers et ou mais donc car si comme
        ne pas plus très aussi tout tous toute toutes deux trois""",
    ),
    "es": (
        "el la los las un una unos unas del al este esta estos estas ese esa mi mis su sus nuestro cada",
        """yo tú él ella usted nosotros ellos ellas me te se le les lo que qué quien donde cuando es son ser
        está están estar ha han haber puede debe a de en por para con sin sobre entre hacia desde hasta y o
        pero porque si como no más muy también todo todos toda todas dos tres""",
    ),
}


@cache
def determiners(language: str) -> frozenset[str]:
    return frozenset(_LISTS.get(base_language(language), ("", ""))[0].split())


@cache
def function_words(language: str) -> frozenset[str]:
    """In lower case, with the determiners."""
    return frozenset(" ".join(_LISTS.get(base_language(language), ())).split())
