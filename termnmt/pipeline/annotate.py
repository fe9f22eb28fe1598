"""Everything that a line's translation is required to hold."""

from termnmt.config import TranslateOptions
from termnmt.engines.protocol import Engine
from termnmt.terms.matcher import Matches
from termnmt.terms.protected import with_numbers
from termnmt.terms.requirement import Requirement

Line = tuple[str, Matches]  # its text, and the terms and protected text in it


def annotate(line: Line, engine: Engine, options: TranslateOptions) -> list[Requirement]:
    text, matches = line
    requirements = with_numbers(text, matches.requirements, engine.langs)
    return [r._replace(soft=r.kind == "term") for r in requirements] if options.soft else requirements
