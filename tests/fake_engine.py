"""An engine that writes what a test tells it to."""

from termnmt import Translator
from termnmt.engines.protocol import Candidate
from termnmt.language.pairs import Langs


class FakeEngine:
    """`write(attempt)` gives one text or candidate, or a list of them. Every attempt is kept in `asked`."""

    def __init__(self, write, langs="en-zh", clause_size=1000):
        self.write, self.langs, self.clause_size, self.asked = write, Langs.parse(langs), clause_size, []

    def check_options(self, options):
        pass

    def size(self, text):
        return len(text.split())

    def size_limits(self, options):
        return self.clause_size, 1000

    def reads(self, text):
        return any(map(str.isalpha, text))

    def translate(self, attempts, options, check_cancelled):
        self.asked += attempts
        offers = [offer if type(offer) is list else [offer] for offer in map(self.write, attempts)]
        check_cancelled()
        return [[Candidate(one) if isinstance(one, str) else one for one in offer] for offer in offers]

    def attention(self, segment, candidate):
        return None


def scripted(script, **settings):
    """A translator that answers each segment of `script` with the next of its replies, then with nothing."""

    def write(attempt):
        replies = script[attempt.segment.text]
        replies = replies if type(replies) is tuple else (replies,)
        return replies[len(attempt.rejected)] if len(attempt.rejected) < len(replies) else []

    return Translator(FakeEngine(write, **settings))
