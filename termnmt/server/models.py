"""The models that a server offers, one for each language pair."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain

from termnmt.config import TranslateOptions
from termnmt.errors import TermnmtError
from termnmt.language.codes import closest_tag
from termnmt.language.pairs import base_language, language_of_text
from termnmt.memory.store import Memories, as_memory
from termnmt.pipeline.annotate import Line
from termnmt.results import Translation
from termnmt.server.batching import Batcher
from termnmt.server.languages import checked, written_form
from termnmt.server.refusal import Refusal
from termnmt.terms.entry import Entry
from termnmt.terms.glossary import Glossary, match_lines
from termnmt.translator import Translator

_SHORT_CHARACTERS = 2_000
_SLICE_CHARACTERS = 16_000
_CACHED_GLOSSARIES = 8


class ServedModel:
    """A translator with the server's own glossary, options and memory. Threads may share it.

    Short texts have a queue of their own, and go ahead of documents.
    """

    def __init__(
        self,
        translator: Translator,
        glossary: Glossary | None = None,
        options: TranslateOptions | None = None,
        memory: Memories = None,
    ) -> None:
        self.translator, self.langs = translator, translator.langs
        self.glossary = Glossary() if glossary is None else glossary
        self.options, self._memory = options or TranslateOptions(), as_memory(memory, self.langs)
        list(translator.stream([], self.options))  # raises if the engine cannot follow them
        self._is_local = hasattr(translator, "info")  # and not behind an endpoint
        self._short = Batcher(self._translate_batch)
        self._long = Batcher(self._translate_batch, self._short if self._is_local else None)
        self._merged, self._merging = lru_cache(_CACHED_GLOSSARIES)(self._merge), threading.Lock()

    def warm_up(self) -> None:
        """Do what would slow the first request: build the matcher, and run a local model once."""
        self.glossary.matcher(self.langs)
        if self._is_local:
            self.translate(["a 1."], self.glossary, self.options, threading.Event())

    def translate(
        self, lines: Sequence[str], glossary: Glossary, options: TranslateOptions, cancel: threading.Event
    ) -> list[Translation]:
        matches = match_lines(lines, glossary, self.langs, None, options.protection)
        return list(self.stream([zip(lines, matches)], options, cancel))

    def stream(
        self,
        chunks: Iterable[Iterable[Line]],
        options: TranslateOptions,
        cancel: threading.Event | None = None,
    ) -> Iterator[Translation]:
        """As `Translator.stream`. Long texts go in slices, so that they take turns and show progress."""
        lines, batcher = chain.from_iterable(chunks), self._short
        for part in [list(lines)] if options.consistent else _slices(lines):
            if _size(part) > _SHORT_CHARACTERS:
                batcher = self._long
            yield from batcher.translate(part, options, cancel or threading.Event())

    def glossary_with(self, *layers: tuple[Entry, ...]) -> Glossary:
        """The server's glossary under a client's entries. Where two have one source, the later layer wins."""
        if not any(layers):
            return self.glossary
        with self._merging:  # so that requests which arrive together build one matcher
            return self._merged(*layers)

    def _merge(self, *layers: tuple[Entry, ...]) -> Glossary:
        entries = dict(self.glossary.entries)
        for layer in layers:
            entries |= Glossary(layer).entries
        glossary = self.glossary.with_entries(entries.values())
        glossary.matcher(self.langs)
        return glossary

    def _translate_batch(
        self, lines: Sequence[Line], options: TranslateOptions, cancel: threading.Event
    ) -> list[Translation]:
        try:
            return list(self.translator.stream([lines], options, cancel, self._memory))
        except TermnmtError as error:  # one that names a place is about an endpoint, not about the request
            raise Refusal(502 if error.path else 400, str(error)) from None


def _size(lines: Iterable[Line]) -> int:
    return sum(len(text) + 1 for text, _ in lines)


def _slices(lines: Iterable[Line]) -> Iterator[list[Line]]:
    part, size = [], 0
    for line in lines:
        part.append(line)
        size += _size([line])
        if size >= _SLICE_CHARACTERS:
            yield part
            part, size = [], 0
    if part:
        yield part


def choose_model(
    models: Sequence[ServedModel], source: str | None, target: str | None, texts: Sequence[str] = ()
) -> ServedModel:
    """The model for a request's languages. Where several could do, the script of `texts` decides."""
    source = None if not source or source.lower() == "auto" else checked(source)
    found = [m for m in models if not source or base_language(m.langs.source) == base_language(source)]
    if target:
        target = checked(target)
        found = [m for m in found if written_form(m.langs.target) == written_form(target)]
    if not source and found[1:]:
        seen = language_of_text(texts)
        found = [m for m in found if base_language(m.langs.source) == seen] or found
    for side, wanted in ((1, target), (0, source)):  # as between en-pt_BR and en-pt_PT
        if wanted and found[1:]:
            nearest = closest_tag(wanted, [m.langs[side] for m in found])
            found = [m for m in found if m.langs[side] == nearest]
    if len(found) == 1:
        return found[0]
    served = ", ".join(str(model.langs) for model in models)
    if found:
        raise TermnmtError(f"name the source and the target language; this server translates {served}")
    pair = f"{source or 'any language'} to {target or 'any language'}"
    raise TermnmtError(f"{pair} is not supported; this server translates {served}")
