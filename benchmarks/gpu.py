"""Checks and times training and translation on a GPU, in under ten minutes. Exits with 1 if a check fails.

Usage: python benchmarks/gpu.py [CONTEST] [--device cuda]

CONTEST is a folder in the contest's layout, with a dev set and a dictionary. The default is the embedded
sample, whose short sentences serve the checks but flatter the speeds. `--device cpu` runs the same checks on
small models. Each check has a process of its own, so that a crash or a hang does not spoil the others.

The file cannot be called cuda.py, which would hide NVIDIA's package `cuda` from torch.
"""

import argparse
import os
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from termnmt import Glossary, TermnmtError, Translator, evaluate, train
from termnmt.models.devices import choose_device, has_fast_bf16
from termnmt.models.loading import open_model
from termnmt.models.recurrent import RecurrentLayer
from termnmt.models.training_log import LOG_FILE, LogRecord, decode_log
from termnmt.results import Translation
from termnmt.text.contest import ContestFolder, sample_folder
from termnmt.text.files import read_lines
from termnmt.text.outputs import write_lines
from termnmt.text.parallel import read_corpus
from termnmt.training.stopping import Stop

TOTAL_SECONDS, CHECK_SECONDS = 560, 150
LOSS_TOLERANCE = 0.3  # between runs that should agree; a GPU's sums come in no fixed order
BLEU_TOLERANCE = 3.0  # on few lines of a barely trained model
LEAST_SAME = 0.9  # of the lines, between the device and the CPU in full precision
SKIPPED = 77  # an exit status
T5 = "google-t5/t5-small"
T5_TERMS = {"doctor": "Mediziner", "window": "Luke", "nurse": "Pflegekraft", "water": "Trinkwasser"}


class Sizes(NamedTuple):
    presets: dict[str, str]
    pairs: int
    steps: int
    batch_tokens: int
    timed_lines: int
    compared_lines: int  # which the CPU translates too


# lstm-luong runs the whole-sequence kernel in its encoder, and the cell's in its decoder.
GPU = Sizes(
    {"aligned": "aligned-medium", "plain": "transformer-small", "recurrent": "lstm-luong"},
    pairs=30_000,
    steps=300,
    batch_tokens=4096,
    timed_lines=2000,
    compared_lines=200,
)
CPU = Sizes(
    {"aligned": "aligned-micro", "plain": "transformer-micro", "recurrent": "lstm-luong"},
    pairs=3000,
    steps=60,
    batch_tokens=512,
    timed_lines=80,
    compared_lines=80,
)


class Setting(NamedTuple):
    contest: ContestFolder
    work: Path
    device: str

    @property
    def is_gpu(self) -> bool:
        return self.device == "cuda"

    @property
    def sizes(self) -> Sizes:
        return GPU if self.is_gpu else CPU


def require(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"  {failure}")


def skip(reason: str) -> None:
    print(f"  {reason}")
    sys.exit(SKIPPED)


def trained(setting: Setting, name: str, kind: str, precision: str, **options: Any) -> list[LogRecord]:
    """Trains the model `name`, prints its figures, and returns its log."""
    sizes, langs = setting.sizes, setting.contest.langs
    assert langs
    result = train(
        setting.work / "pairs.tsv",
        setting.work / name,
        dev=setting.contest.parallel("dev", langs),
        langs=langs,
        device=setting.device,
        preset=sizes.presets[kind],
        precision=precision,
        steps=sizes.steps,
        batch_tokens=sizes.batch_tokens,
        **options,
    )
    if os.environ.get("RANK", "0") == "0":
        print(
            f"  {sizes.presets[kind]} in {precision}: {result.tokens_per_second:,.0f} tokens/s, "
            f"dev loss {log_of(setting, name)[-1].dev_loss}, greedy dev BLEU {result.dev_bleu:.1f}"
        )
    require(result.steps == sizes.steps, f"the run ended after {result.steps} of {sizes.steps} steps")
    return log_of(setting, name)


def log_of(setting: Setting, name: str) -> list[LogRecord]:
    path = setting.work / name / LOG_FILE
    if not path.exists():
        skip(f"the model {name} was not trained")
    return decode_log(path.read_bytes(), path)


def require_same_loss(log: Sequence[LogRecord], expected: Sequence[LogRecord]) -> None:
    found, wanted = log[-1].dev_loss, expected[-1].dev_loss
    assert found is not None and wanted is not None
    require(abs(found - wanted) <= LOSS_TOLERANCE, f"dev loss is {found}, against {wanted} in plain fp32")


def check_training(kind: str, setting: Setting) -> None:
    """The loss falls, and bf16 learns as well as fp32."""

    def refuse_fp16(module: torch.nn.Module, _: object, output: Any) -> None:
        if isinstance(module, RecurrentLayer):
            require(output[0].dtype != torch.float16, "a recurrent layer ran in fp16, with no loss scaling")

    few = (
        sample_folder() / "dev_en.txt",
        sample_folder() / "dev_zh.txt",
    )  # to load and compile kernels, untimed
    train(
        few, setting.work / f"{kind}-warm", preset=setting.sizes.presets[kind], steps=2, device=setting.device
    )
    full = trained(setting, kind, kind, "fp32")
    first, last = full[0].loss, full[-1].loss
    require(bool(first and last and last < 0.8 * first), f"the training loss went from {first} to {last}")
    if not has_fast_bf16(torch.device(setting.device)):
        print("  bf16 is left out, since the device has no units for it")
        return
    if kind == "recurrent":
        torch.nn.modules.module.register_module_forward_hook(refuse_fp16)
    require_same_loss(trained(setting, f"{kind}-bf16", kind, "bf16"), full)


def check_resuming(setting: Setting) -> None:
    """A run that is stopped half way ends like one that is not."""
    whole, stop = log_of(setting, "aligned"), Stop()

    def stop_half_way(progress: Any) -> None:
        stop.requested = progress.share >= 0.5

    with suppress(KeyboardInterrupt):
        trained(setting, "resumed", "aligned", "fp32", stop=stop, on_progress=stop_half_way)
    require(log_of(setting, "resumed")[-1].step != whole[-1].step, "the run did not stop")
    require_same_loss(trained(setting, "resumed", "aligned", "fp32", resume=True), whole)


def check_torchrun(setting: Setting) -> None:
    """Two processes learn as one does, and each keeps to its own GPU."""
    alone = log_of(setting, "aligned")
    if "RANK" in os.environ:
        trained(setting, "torchrun", "aligned", "fp32")
        if setting.is_gpu:
            other = 1 - int(os.environ["LOCAL_RANK"])
            require(not torch.cuda.max_memory_allocated(other), f"both ranks allocated on cuda:{other}")
        return
    if setting.is_gpu and torch.cuda.device_count() < 2:
        skip("there is only one GPU")
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    from torch.distributed import run as torchrun  # which ends its workers when it is terminated

    torchrun.main([*f"--nproc-per-node 2 --master-addr 127.0.0.1 --master-port {port}".split(), *sys.argv])
    require_same_loss(log_of(setting, "torchrun"), alone)


def translated(translator: Translator, lines: Sequence[str], terms: Any, **options: Any) -> list[str]:
    """The texts, once every term is seen to be in them."""
    results: list[Translation] = translator.translate(lines, terms, **options)
    found = [(term, result.text) for result in results for term in result.terms]
    require(bool(found), "no term was matched, so nothing was checked")
    absent = sum(term.status == "missing" or term.target not in text for term, text in found)
    require(not absent, f"{absent} of {len(found)} terms are missing with {options or 'the default options'}")
    repaired = sum(term.status == "repaired" for term, _ in found)
    require(repaired <= len(found) / 20, f"the search left {repaired} of {len(found)} terms to repair")
    return [result.text for result in results]


def compare_translations(
    setting: Setting,
    load: Callable[..., Translator],
    lines: Sequence[str],
    terms: Any,
    references: Sequence[str] | None,
    share: float = 1,
) -> None:
    """Times both precisions on `share` of the usual lines, and compares their output with the CPU's."""
    compared = lines[: int(share * setting.sizes.compared_lines)]
    pairs = read_lines(setting.work / "pairs.tsv")[: int(share * setting.sizes.timed_lines)]
    timed = [pair.partition("\t")[0] for pair in pairs]
    on_cpu = translated(load(device="cpu", precision="full"), compared, terms)
    bleu = {}
    for precision in ("full", "fast"):
        translator = load(device=setting.device, precision=precision)
        outputs = translated(translator, compared, terms)  # also warms up
        started = time.perf_counter()
        translator.translate(timed, terms)
        speed = len(timed) / (time.perf_counter() - started)
        same = sum(map(str.__eq__, outputs, on_cpu)) / len(compared)
        bleu[precision] = evaluate(outputs, (references or on_cpu)[: len(compared)]).bleu
        print(
            f"  {precision}: {speed:,.1f} lines/s with terms, {same:.0%} of the lines as on the CPU in full, "
            f"BLEU {bleu[precision]:.1f} against {'the reference' if references else 'those'}"
        )
        require(precision == "fast" or same >= LEAST_SAME, "the device and the CPU disagree")
    least = bleu["full"] - BLEU_TOLERANCE if references else 70
    require(bleu["fast"] >= least, f"fast has a BLEU under {least:.1f}")
    for strategy in translator.info.strategies:
        translated(translator, compared, terms, strategy=strategy, beam=1)


def check_translation(kind: str, setting: Setting) -> None:
    """Every term is placed; full precision equals the CPU's, and fast costs little BLEU."""
    log_of(setting, kind)
    contest, langs = setting.contest, setting.contest.langs
    assert langs
    dev, dictionary = contest.parallel("dev", langs), contest.dictionary(langs)
    assert dev and dictionary
    sources, references = map(read_lines, dev)
    load = partial(Translator.load, setting.work / kind)
    compare_translations(setting, load, sources, Glossary.load(dictionary, langs=langs), references)


def check_t5(setting: Setting) -> None:
    """The same for a pretrained model, whose attention must also suit the fused kernel."""
    try:
        network = open_model(T5, "en-de", choose_device(setting.device)).network.eval()
    except TermnmtError as error:
        if "cannot be downloaded" in str(error) or "pip install" in str(error):
            skip(str(error))
        raise
    fused = sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION) if setting.is_gpu else nullcontext()
    with torch.no_grad(), fused:  # raises if the kernel refuses the bias
        tokens = torch.arange(200, 242, device=network.device).view(2, -1)
        network(tokens, tokens)
    lines = read_lines(sample_folder() / "dev_en.txt")
    with_terms_first = sorted(lines, key=lambda line: not any(term in line for term in T5_TERMS))
    load = partial(Translator.load, T5, langs="en-de")
    compare_translations(setting, load, with_terms_first, T5_TERMS, None, share=0.25)


CHECKS: dict[str, Callable[[Setting], None]] = {
    **{
        f"{job}-{kind}": partial(check, kind)
        for kind in GPU.presets
        for job, check in (("train", check_training), ("translate", check_translation))
    },
    "resume": check_resuming,
    "torchrun": check_torchrun,
    "t5-small": check_t5,
}


def outcome(name: str, work: str, seconds: float) -> str:
    """Runs a check in a process of its own, for at most `seconds`."""
    if seconds <= 0:
        return "FAILED: no time was left"
    with subprocess.Popen([sys.executable, "-u", *sys.argv, "--check", name, "--work", work]) as process:
        try:
            return {0: "passed", SKIPPED: "skipped"}.get(process.wait(seconds), "FAILED")
        except subprocess.TimeoutExpired:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            process.kill()
            return "FAILED: it ran out of time"


def run_checks(contest: ContestFolder, device: str) -> bool:
    deadline, outcomes = time.monotonic() + TOTAL_SECONDS, []
    if not (contest.langs and contest.parallel("dev", contest.langs) and contest.dictionary(contest.langs)):
        raise TermnmtError("needs a dev set and a dictionary, as in the contest's layout", contest.path)
    if device == "cuda" and not torch.cuda.is_available():
        raise TermnmtError("torch finds no GPU; `--device cpu` tries the checks without one")
    names = map(torch.cuda.get_device_name, range(torch.cuda.device_count())) if device == "cuda" else ["CPU"]
    print(f"torch {torch.__version__} on {', '.join(names)}; threads: {torch.get_num_threads()}")
    with tempfile.TemporaryDirectory() as work:
        pairs, most = read_corpus(contest.path).pairs, Setting(contest, Path(work), device).sizes.pairs
        write_lines(
            Path(work, "pairs.tsv"), map("\t".join, random.Random(0).sample(pairs, len(pairs))[:most])
        )
        for name in CHECKS:
            print(name, flush=True)
            started = time.monotonic()
            outcomes.append(outcome(name, work, min(CHECK_SECONDS, deadline - started)))
            print(f"  {outcomes[-1]} ({time.monotonic() - started:.0f} s)")
    passed, skipped = outcomes.count("passed"), outcomes.count("skipped")
    print(f"{passed} passed, {skipped} skipped, {len(outcomes) - passed - skipped} failed")
    return passed + skipped == len(outcomes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("contest", type=Path, nargs="?", default=sample_folder())
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--check", choices=list(CHECKS), help=argparse.SUPPRESS)
    parser.add_argument("--work", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    try:
        folder = ContestFolder.open(arguments.contest)
        if arguments.check:
            CHECKS[arguments.check](Setting(folder, arguments.work, arguments.device))
        elif not run_checks(folder, arguments.device):
            sys.exit(1)
    except TermnmtError as error:
        sys.exit(f"  {error}")
