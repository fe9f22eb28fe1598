"""The public face of translation: an engine, and the pipeline over it."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, Self

from termnmt.config import Precision, TranslateOptions
from termnmt.engines.protocol import Engine
from termnmt.errors import Cancelled, StrPath, TermnmtError
from termnmt.language.mismatch import warn_of_wrong_language
from termnmt.language.pairs import Langs
from termnmt.pipeline.annotate import Line
from termnmt.pipeline.attention import attention_map
from termnmt.pipeline.consistency import Consistency
from termnmt.pipeline.processes import WorkerProcesses
from termnmt.pipeline.run import finish_lines, translate_lines
from termnmt.results import AttentionMap, Translation
from termnmt.terms.glossary import Terms, match_lines
from termnmt.terms.protected import untagged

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
        cancel: threading.Event | None = None,
        **options: Any,
    ) -> list[Translation]:
        """One translation for each line.

        Args:
            lines: The source text. A line may hold several sentences.
            terms: A glossary or dict that is matched against every line, or a list with a dict for each line.
            cancel: Once another thread sets it, the call raises `Cancelled`.
            options: The fields of `TranslateOptions`.
        """
        lines = lines if isinstance(lines, Sequence) else list(lines)
        settings = TranslateOptions().updated(**options)
        matched = zip(lines, match_lines(lines, terms, self.langs, None, settings.protection))
        return list(self.stream([matched], settings, cancel))

    def stream(
        self,
        chunks: Iterable[Iterable[Line]],
        options: TranslateOptions,
        cancel: threading.Event | None = None,
    ) -> Iterator[Translation]:
        """Translate matched lines lazily. Each chunk is answered in full before the next is asked for."""
        self._open_engine().check_options(options)

        def check_cancelled() -> None:
            if not self._engine or (cancel and cancel.is_set()):
                raise Cancelled("the translation was cancelled")

        def translate_window(lines: Sequence[Line]) -> list[Translation]:
            check_cancelled()
            if self._processes:
                return self._processes.translate(lines, options, check_cancelled)
            return translate_lines(lines, self._open_engine(), options, check_cancelled)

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
