"""What the routes of every protocol work with."""

import threading
from collections.abc import Sequence
from typing import Any

from termnmt.documents.document import Document
from termnmt.documents.translation import translate_documents
from termnmt.errors import TermnmtError
from termnmt.language.pairs import Langs, base_language
from termnmt.server import limits
from termnmt.server.document_queue import DocumentQueue
from termnmt.server.models import ServedModel
from termnmt.server.refusal import Refusal
from termnmt.server.store import GlossaryStore, entries_of
from termnmt.terms.formats import entries_from_mapping
from termnmt.terms.glossary import Glossary


class Service:
    def __init__(self, models: Sequence[ServedModel], store: GlossaryStore) -> None:
        pairs = [model.langs for model in models]
        if repeated := [langs for langs in pairs if pairs.count(langs) > 1]:
            raise TermnmtError(f"two models translate {repeated[0]}; a server takes one for each pair")
        self.models, self.store, self.documents = models, store, DocumentQueue()
        self.characters = 0  # translated since the start
        self._counting = threading.Lock()

    def glossary(
        self, model: ServedModel, ids: Sequence[str] = (), terms: dict[str, Any] | None = None
    ) -> Glossary:
        """The model's own glossary, then the stored ones with `ids`, then `terms`. The later wins."""
        langs, layers = Langs(*map(base_language, model.langs)), []
        for id in ids:
            if (tsv := self.store.tsv(id, langs)) is None:
                raise TermnmtError(f"the glossary has no dictionary for {langs}")
            layers.append(entries_of(tsv))
        return model.glossary_with(*layers, tuple(entries_from_mapping(terms or {})))

    def translate(
        self, model: ServedModel, fragments: Sequence[Document], glossary: Glossary, cancel: threading.Event
    ) -> list[str]:
        results = translate_documents(model, fragments, glossary, model.options, cancel=cancel)
        return [result.data.decode() for result in results]

    def accept(self, text: str | list[str]) -> list[str]:
        """The texts of a request, which are counted as used."""
        texts = [text] if isinstance(text, str) else text
        if max(len(texts), size := sum(map(len, texts))) > limits.TEXT_CHARACTERS:
            problem = f"a request holds at most {limits.TEXT_CHARACTERS:,} characters of text"
            raise Refusal(413, f"{problem}; split it, or send it as a document")
        self.count(size)
        return texts

    def count(self, characters: int) -> None:
        with self._counting:
            self.characters += characters

    def close(self) -> None:
        for model in self.models:
            model.translator.close()
        self.documents.close()
