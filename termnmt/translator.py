"""The public face of translation: an engine, and the pipeline over it."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from termnmt.config import Precision, TranslateOptions
from termnmt.documents.document import DocumentFile
from termnmt.documents.folder import TranslatedFolder, plan_folder, translate_planned, write_document
from termnmt.documents.formats import document_bytes
from termnmt.documents.translation import (
    Progress,
    TranslatedDocument,
    read_for_translation,
    translate_documents,
)
from termnmt.engines.protocol import Engine
from termnmt.errors import Cancelled, StrPath, TermnmtError
from termnmt.language.mismatch import warn_of_wrong_language
from termnmt.language.pairs import Langs
from termnmt.memory.store import Memories, as_memory
from termnmt.pipeline.annotate import Line
from termnmt.pipeline.attention import attention_map
from termnmt.pipeline.consistency import Consistency
from termnmt.pipeline.processes import WorkerProcesses
from termnmt.pipeline.run import finish_lines, translate_lines
from termnmt.results import AttentionMap, Translation
from termnmt.terms.glossary import Glossary, TermMapping, Terms, match_lines
from termnmt.terms.protected import untagged
from termnmt.text.outputs import check_output

if TYPE_CHECKING:
    from termnmt.models.info import ModelInfo

_WINDOW = 4096  # lines sorted into batches together, for each device


class Translator:
    """Several threads may use one at once. As a context manager it closes itself."""

    info: "ModelInfo"  # of a model that `load` opened, unless it is behind an endpoint

    def __init__(self, engine: Engine) -> None:
        self.langs = engine.langs
        self._engine: Engine | None = engine
        self._processes: WorkerProcesses | None = None

    @classmethod
    def load(
        cls,
        *folders: StrPath,
        langs: str | Langs | None = None,
        device: str = "auto",
        precision: Precision = "fast",
        endpoint: str | None = None,
        prompt: StrPath | None = None,
        concurrency: int | None = None,
        timeout: float | None = None,
    ) -> "Translator":
        """Open a model, `./model` by default, or several as an ensemble.

        Args:
            folders: Model folders or Hugging Face names; with `endpoint`, the name of one of its models.
            langs: The direction, as in "en-de", for a model that knows several.
            device: "auto", a torch device, or several, as in "cuda:0,cuda:1", for a process on each.
            precision: "fast" for 8 or 16 bits and a pruned search, or "full".
            endpoint: The address of a server with a language model, as in "http://localhost:11434/v1".
            prompt: A file with a template to use in place of the language model's default prompt.
            concurrency: How many requests each call sends to the endpoint at once; 4 by default.
            timeout: The seconds to wait for each of the endpoint's answers; 120 by default.
        """
        if endpoint is not None:
            from termnmt.engines.chat.engine import ChatEngine

            if len(folders) != 1:
                raise TermnmtError("`endpoint=` needs the name of one of its models")
            return cls(ChatEngine(str(folders[0]), endpoint, langs, prompt, concurrency, timeout))
        if (prompt, concurrency, timeout) != (None, None, None):
            raise TermnmtError("`prompt=`, `concurrency=` and `timeout=` need an `endpoint=`")
        from termnmt.engines.loading import load_engine, worker_loaders

        load = partial(load_engine, folders or ("model",), langs, precision=precision)
        devices = [name.strip() for name in device.split(",")]
        engine = load("cpu" if devices[1:] else devices[0])
        translator = cls(engine)
        translator.info = engine.info
        if devices[1:]:
            translator._processes = WorkerProcesses(worker_loaders(load, devices))
        return translator

    def translate(
        self,
        lines: Sequence[str],
        terms: Terms = None,
        *,
        memory: Memories = None,
        cancel: threading.Event | None = None,
        **options: Any,
    ) -> list[Translation]:
        """One translation for each line.

        Args:
            lines: The source text. A line may hold several sentences.
            terms: A glossary or dict that is matched against every line, or a list with a dict for each line.
            memory: A `Memory`, or the path or paths of its files, which each call then reads.
            cancel: Once another thread sets it, the call raises `Cancelled`.
            options: The fields of `TranslateOptions`.
        """
        lines = lines if isinstance(lines, Sequence) else list(lines)
        settings = TranslateOptions().updated(**options)
        matched = zip(lines, match_lines(lines, terms, self.langs, None, settings.protection))
        return list(self.stream([matched], settings, cancel, memory))

    def translate_file(
        self,
        path: StrPath,
        output: StrPath,
        terms: Glossary | TermMapping | None = None,
        *,
        memory: Memories = None,
        format: str | None = None,
        encoding: str | None = None,
        retranslate: bool = False,
        progress: Progress | None = None,
        cancel: threading.Event | None = None,
        **options: Any,
    ) -> TranslatedDocument:
        """Translate a document, such as a DOCX, PO or HTML file. The output appears whole or not at all.

        Args:
            path: The document.
            output: The file to write, which is not `path`.
            terms: A glossary or a dict.
            memory: A `Memory`, or the path or paths of its files, which each call then reads.
            format: Such as "po" or "docx", where the name does not show it.
            encoding: In place of the one that the file declares or that is detected.
            retranslate: Whether to replace the translations that a PO or XLIFF file has.
            progress: Is called with the number of distinct texts that are done, and their total.
            cancel: Once another thread sets it, the call raises `Cancelled`.
            options: The fields of `TranslateOptions`.
        """
        settings = TranslateOptions().updated(**options)
        check_output(output, [path])
        file = DocumentFile(document_bytes(path), path, self.langs, encoding, retranslate)
        documents = [read_for_translation(file, format)]
        [result] = translate_documents(WithMemory(self, memory), documents, terms, settings, progress, cancel)
        write_document(result, output)
        return result

    def translate_folder(
        self,
        path: StrPath,
        output: StrPath,
        terms: Glossary | TermMapping | None = None,
        *,
        memory: Memories = None,
        format: str | None = None,
        encoding: str | None = None,
        retranslate: bool = False,
        progress: Progress | None = None,
        cancel: threading.Event | None = None,
        **options: Any,
    ) -> TranslatedFolder:
        """Translate the documents under `path` into the same tree under `output`.

        The arguments are those of `translate_file`, but `format` chooses the files. A file that cannot be
        read does not stop the others: its error is among the result's `errors`.
        """
        settings, plan = TranslateOptions().updated(**options), plan_folder(path, output, format)
        return translate_planned(
            WithMemory(self, memory),
            plan,
            terms,
            settings,
            encoding=encoding,
            retranslate=retranslate,
            progress=progress,
            cancel=cancel,
        )

    def stream(
        self,
        chunks: Iterable[Iterable[Line]],
        options: TranslateOptions,
        cancel: threading.Event | None = None,
        memory: Memories = None,
    ) -> Iterator[Translation]:
        """Translate matched lines lazily. Each chunk is answered in full before the next is asked for."""
        self._open_engine().check_options(options)
        loaded = as_memory(memory, self.langs)

        def check_cancelled() -> None:
            if not self._engine or (cancel and cancel.is_set()):
                raise Cancelled("the translation was cancelled")

        def translate_window(lines: Sequence[Line]) -> list[Translation]:
            check_cancelled()
            similar = [loaded.lookup(text) for text, _ in lines] if loaded else []
            if self._processes:
                return self._processes.translate(lines, options, check_cancelled, similar)
            return translate_lines(lines, self._open_engine(), options, check_cancelled, similar)

        translate: Callable[[Sequence[Line]], list[Translation]] = translate_window
        if options.consistent:
            translate = Consistency(translate, self.langs.target if options.inflect else None).translate
        is_first = True
        for chunk in map(iter, chunks):
            while window := list(islice(chunk, _WINDOW * len(self._processes or [self]))):
                if is_first:
                    warn_of_wrong_language([text for text, _ in window], self.langs)
                    is_first = False
                yield from translate(window)

    def attention(self, line: str, terms: Terms = None, **options: Any) -> AttentionMap:
        """Translate one line as `translate` does, but without its tags, and return where the model looked."""
        engine, settings = self._open_engine(), TranslateOptions().updated(**options)
        engine.check_options(settings)
        line = untagged(line, settings.protection).text if isinstance(line, str) else line
        [matches] = match_lines([line], terms, self.langs, None, settings.protection)
        [[best, *_]] = finish_lines([(line, matches)], engine, settings)
        return attention_map(best, engine)

    def close(self) -> None:
        """Free the model and end any worker processes. Calls that are under way raise `Cancelled`."""
        self._engine = None
        if self._processes:
            self._processes.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _open_engine(self) -> Engine:
        if not (engine := self._engine):
            raise TermnmtError("this translator is closed")
        return engine


class WithMemory:
    """A translator that uses `memory` for every line, as documents need it."""

    def __init__(self, translator: Translator, memory: Memories) -> None:
        self.langs = translator.langs
        self._translator, self._memory = translator, as_memory(memory, translator.langs)

    def stream(
        self,
        chunks: Iterable[Iterable[Line]],
        options: TranslateOptions,
        cancel: threading.Event | None = None,
    ) -> Iterator[Translation]:
        return self._translator.stream(chunks, options, cancel, self._memory)
