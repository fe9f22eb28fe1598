"""How often a parallel corpus renders each glossary term as the glossary does."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from termnmt.language.pairs import Langs
from termnmt.language.words import tidy
from termnmt.terms.glossary import Glossary
from termnmt.terms.locating import locate
from termnmt.text.parallel import Pair


@dataclass
class Evidence:
    """The pairs that show one term, counted by which of its targets their translation holds."""

    pairs: Counter[frozenset[str]] = field(default_factory=Counter)

    @property
    def seen(self) -> int:
        return self.pairs.total()

    def agreed(self, *targets: str) -> int:
        """The pairs that hold any of `targets`."""
        return sum(count for held, count in self.pairs.items() if not held.isdisjoint(targets))


def gather_evidence(glossary: Glossary, pairs: Iterable[Pair], langs: Langs) -> dict[str, Evidence]:
    """By source term, for those that occur. A repeated pair counts once, and an inflected target agrees."""
    evidence: dict[str, Evidence] = defaultdict(Evidence)
    for source, translation in dict.fromkeys(pairs):
        terms = {found.entry: found for found in glossary.match(source, langs) if found.is_term}
        if not (terms and translation.strip()):
            continue
        text = tidy(translation, langs.target)
        for term, found in terms.items():
            held = frozenset(
                target
                for target, form in zip(glossary.entries[term].targets, found.targets)
                if locate(text, [found._replace(targets=(tidy(form, langs.target),))], langs.target)[0]
            )
            evidence[term].pairs[held] += 1
    return dict(evidence)
