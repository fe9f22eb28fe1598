"""Runs in the peers' environment: times CTranslate2 or Transformers' `generate` on a job, and prints JSON.

The time covers tokenising, translating and detokenising with a model that is loaded and warm.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

Translate = Callable[[list[str]], list[str]]
_LONGEST = 256  # pieces of a translation


def ctranslate2_engine(
    model: str, beam: int, batch_size: int, workers: int, threads: int, prefix: str = " ", suffix: Any = ()
) -> Translate:
    import ctranslate2
    from sentencepiece import SentencePieceProcessor

    source, target = (SentencePieceProcessor(f"{model}/{side}.spm") for side in ("source", "target"))
    translator = ctranslate2.Translator(
        model, compute_type="int8", inter_threads=workers, intra_threads=threads
    )

    def translate(lines: list[str]) -> list[str]:
        pieces = [[*row, *suffix] for row in source.encode([prefix + line for line in lines], out_type=str)]
        results = translator.translate_batch(
            pieces, beam_size=beam, max_batch_size=batch_size, max_decoding_length=_LONGEST
        )
        return target.decode([result.hypotheses[0] for result in results])

    return translate


def generate_engine(model: str, prefix: str, beam: int, batch_size: int) -> Translate:
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    tokenizer, network = AutoTokenizer.from_pretrained(model), AutoModelForSeq2SeqLM.from_pretrained(model)

    def translate(lines: list[str]) -> list[str]:
        inputs = tokenizer([prefix + line for line in lines], padding=True, return_tensors="pt")
        written = network.generate(**inputs, num_beams=beam, max_new_tokens=_LONGEST, early_stopping=True)
        return [text.strip() for text in tokenizer.batch_decode(written, skip_special_tokens=True)]

    return _by_length(translate, batch_size)


def _by_length(translate: Translate, batch_size: int) -> Translate:
    def sorted_translate(lines: list[str]) -> list[str]:
        order, outputs = sorted(range(len(lines)), key=lambda index: len(lines[index])), list(lines)
        for start in range(0, len(lines), batch_size):
            batch = order[start : start + batch_size]
            for index, text in zip(batch, translate([lines[index] for index in batch])):
                outputs[index] = text
        return outputs

    return sorted_translate


def termnmt_engine(
    model: str, glossary: str | None, terms: Any, options: dict[str, Any], **loading: Any
) -> Translate:
    from termnmt import Glossary, Translator, tune_process

    tune_process()
    translator = Translator.load(model, **loading)
    shared = Glossary.load(glossary, langs=translator.langs) if glossary else None

    def translate(lines: list[str]) -> list[str]:
        results = translator.translate(lines, terms[: len(lines)] if terms else shared, **options)
        _NOTES["repaired"] = sum(term.status == "repaired" for result in results for term in result.terms)
        return [result.text for result in results]

    return translate


_NOTES: dict[str, int] = {}

if __name__ == "__main__":
    job = json.loads(Path(sys.argv[1]).read_text())
    lines = job.pop("lines")
    engine = globals()[f"{job.pop('engine')}_engine"](**job)
    engine(lines[:8])
    started = time.perf_counter()
    outputs = engine(lines)
    print(json.dumps({"seconds": time.perf_counter() - started, "outputs": outputs, "notes": _NOTES}))
