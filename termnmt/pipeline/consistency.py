"""Holds a term with several targets to one of them, across a whole file."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

from termnmt.pipeline.annotate import Line
from termnmt.results import Translation
from termnmt.terms.locating import locate
from termnmt.terms.requirement import Requirement

_Term = tuple[str, tuple[str, ...]]  # an entry and its targets


class Consistency:
    def __init__(self, translate: Callable[[Sequence[Line]], list[Translation]], inflect: str | None) -> None:
        self._translate, self._inflect = translate, inflect
        self._choices: dict[_Term, str] = {}

    def translate(self, lines: Sequence[Line]) -> list[Translation]:
        """Keep the model's commonest choice for each new term, and redo the lines that differ."""
        lines = [self._held(line) for line in lines]
        results = self._translate(lines)
        made = [
            (index, (term.entry, term.targets), self._target_behind(result.target, term))
            for index, (_, matches) in enumerate(lines)
            for term, result in zip([r for r in matches.requirements if r.is_term], results[index].terms)
            if len(term.targets) > 1 and result.status != "missing"
        ]
        votes = defaultdict[_Term, Counter[str]](Counter)
        for _, term, target in made:
            votes[term][target] += 1
        self._choices |= {term: counts.most_common(1)[0][0] for term, counts in votes.items()}
        redo = sorted({index for index, term, target in made if target != self._choices[term]})
        for index, result in zip(redo, self._translate([self._held(lines[index]) for index in redo])):
            results[index] = result
        return results

    def _held(self, line: Line) -> Line:
        text, matches = line
        requirements = [
            r._replace(targets=(choice,)) if (choice := self._choices.get((r.entry, r.targets))) else r
            for r in matches.requirements
        ]
        return text, matches._replace(requirements=requirements)

    def _target_behind(self, written: str, term: Requirement) -> str:
        if written in term.targets:
            return written
        fits = (t for t in term.targets if locate(written, [term._replace(targets=(t,))], self._inflect)[0])
        return next(fits, term.targets[0])
