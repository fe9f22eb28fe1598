"""An engine that writes what a test tells it to."""

import re

import numpy as np

from termnmt import Translator
from termnmt.engines.protocol import Alignment, Candidate
from termnmt.language.pairs import Langs


class FakeEngine:
    """`write(attempt)` gives one text or candidate, or a list of them. Every attempt is kept in `asked`."""

    reads_tags = False

    def __init__(self, write, langs="en-zh", clause_size=1000, lacks="", unknown=(), links=None):
        """`links` gives, for a word of a translation, the source word that it is aligned with."""
        self.lacks, self.unknown, self.links = set(lacks), unknown, links
        self.write, self.langs, self.clause_size, self.asked = write, Langs.parse(langs), clause_size, []

    def check_options(self, options):
        pass

    def size(self, text):
        return len(text.split())

    def size_limits(self, options):
        return self.clause_size, 1000

    def lacking(self, text):
        return self.lacks & set(text)

    def knows(self, name):
        return name not in self.unknown

    def translate(self, attempts, options, check_cancelled):
        self.asked += attempts
        offers = [offer if type(offer) is list else [offer] for offer in map(self.write, attempts)]
        check_cancelled()
        return [
            [Candidate(one, trace=True) if isinstance(one, str) else one for one in offer] for offer in offers
        ]

    def align(self, translated):
        return [
            self.links and self._alignment(segment.text, candidate.text) for segment, candidate in translated
        ]

    def _alignment(self, source, text):
        sources = list(re.finditer(r"\w+|\S", source))
        targets = list(re.finditer("|".join(map(re.escape, self.links)), text))
        weights = np.array([[float(s[0] == self.links[t[0]]) for s in sources] for t in targets])
        return Alignment([s.span() for s in sources], [t.span() for t in targets], weights)

    def attention(self, segment, candidate):
        return None


def scripted(script, **settings):
    """A translator that answers each segment of `script` with the next of its replies, then with nothing."""

    def write(attempt):
        replies = script[attempt.segment.text]
        replies = replies if type(replies) is tuple else (replies,)
        return replies[len(attempt.rejected)] if len(attempt.rejected) < len(replies) else []

    return Translator(FakeEngine(write, **settings))
