import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from termnmt_cli import options
from termnmt_cli.console import say, training_bar
from termnmt_cli.options import PATH
from termnmt_cli.signals import stop_on_signals

_POSITIVE = click.FloatRange(min=0, min_open=True)


def _complete_preset(ctx: click.Context, param: click.Parameter, start: str) -> list[CompletionItem]:
    from termnmt.models.presets import PRESETS

    return [CompletionItem(name, help=PRESETS[name].summary) for name in PRESETS if name.startswith(start)]


@click.command()
@click.argument("data", type=PATH, required=False)
@click.option("--src", type=PATH, metavar="F", help="Source lines, with --tgt in place of DATA.")
@click.option("--tgt", type=PATH, metavar="F", help="Their translations.")
@click.option("--dev-src", type=PATH, metavar="F", help="Source lines to validate on.")
@click.option("--dev-tgt", type=PATH, metavar="F", help="Their translations.")
@options.terms
@options.model
@click.option("--overwrite", is_flag=True, help="Replace a model that is already there.")
@click.option("--resume", is_flag=True, help="Continue the run saved there, or extend it to a larger budget.")
@click.option(
    "--from",
    "start_from",
    type=click.Path(readable=False),
    metavar="MODEL",
    help="Fine-tune this model folder or pretrained model.",
)
@click.option(
    "--back-translate", type=PATH, metavar="F", help="Also learn from this text in the target language."
)
@click.option(
    "--minutes", type=_POSITIVE, metavar="N", help="The time for the whole command; 1 to 15 by default."
)
@click.option("--epochs", type=_POSITIVE, metavar="N", help="End after this many passes over the data.")
@click.option("--steps", type=click.IntRange(1), metavar="N", help="End after this many updates.")
@click.option(
    "--patience", type=click.IntRange(1), metavar="N", help="End after N epochs without a better BLEU."
)
@click.option(
    "--tokenizer", type=click.Choice(["subwords", "words", "characters"]), help="By default subwords."
)
@click.option(
    "--teacher-forcing",
    type=click.FloatRange(0, 1),
    metavar="X",
    help="The chance that the decoder reads the right token; 1 by default.",
)
@click.option(
    "--clean-subtitles/--keep-subtitles",
    default=None,
    help="Remove a note such as (Applause) if only one side has it. This is the default.",
)
@click.option(
    "--preset",
    metavar="NAME",
    shell_complete=_complete_preset,
    help="One of `termnmt presets`. By default one is chosen to fit the data and the time.",
)
@click.option("--config", type=PATH, metavar="F", help="A TOML file of settings.")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="The seed of all random choices.")
@options.langs
@options.device
@options.encoding
def train(
    data: Path | None,
    src: Path | None,
    tgt: Path | None,
    dev_src: Path | None,
    dev_tgt: Path | None,
    term_files: tuple[Path, ...],
    **settings: Any,
) -> None:
    """Train a model.

    DATA is a file of tab-separated pairs or a contest folder. Without it, ./dataset or ./data
    is used, or else the embedded sample.

    Example: termnmt train contest/ --minutes 15
    """
    started = time.monotonic()
    if bool(src) != bool(tgt) or bool(dev_src) != bool(dev_tgt):
        raise click.UsageError("--src goes with --tgt, and --dev-src with --dev-tgt.")
    if data and src:
        raise click.UsageError("Give either DATA or --src and --tgt.")
    import termnmt
    from termnmt.training.distributed import is_rank_zero

    with stop_on_signals() as stop, training_bar() if is_rank_zero() else nullcontext() as show:
        result = termnmt.train(
            (src, tgt) if src and tgt else data,
            dev=(dev_src, dev_tgt) if dev_src and dev_tgt else None,
            terms=term_files,
            on_progress=show,
            stop=stop,
            started=started,
            **settings,
        )
    if is_rank_zero() and not result.already_finished:
        caveat = " It is only a demonstration." if result.demonstration else ""
        seconds = time.monotonic() - started
        say(f"Saved the {result.langs} model to {result.folder} after {seconds:.0f} s.{caveat}")
