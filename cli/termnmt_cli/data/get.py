from pathlib import Path
from typing import Any

import click

from termnmt.language.wording import counted
from termnmt_cli import options
from termnmt_cli.console import progress_bar, say
from termnmt_cli.options import PATH

_POSITIVE = click.FloatRange(min=0, max=1e6, min_open=True)


@click.command()
@click.argument("corpus", type=click.Choice(["tatoeba"]), default="tatoeba")
@options.langs
@click.option(
    "-o", "--output", type=PATH, metavar="OUT", help="A new file, by default like tatoeba-en-zh.tsv."
)
@click.option("--mirror", metavar="URL", help="Another address of the archive, or of its folder.")
@click.option("--timeout", type=_POSITIVE, default=30, metavar="N", help="Seconds to wait for the server.")
@click.option(
    "--max-megabytes", type=_POSITIVE, default=300, metavar="N", help="The largest size, packed or unpacked."
)
def get(corpus: str, langs: Any, output: Path | None, mirror: str | None, **limits: Any) -> None:
    """Download a public corpus as a file of pairs; English to Chinese unless --langs is given.

    tatoeba: short everyday sentences between English and another language, from manythings.org.

    Example: termnmt data get tatoeba --langs en-de -o pairs.tsv
    """
    from termnmt.corpora.tatoeba import LICENCE, SITE, get_tatoeba

    langs = langs or "en-zh"
    output = output or Path(f"{corpus}-{langs}.tsv")
    mirror = SITE if mirror is None else mirror
    say(LICENCE)
    with progress_bar(desc="Downloading", unit="B", unit_scale=True) as bar:

        def show(done: int, total: int | None) -> None:
            bar.total = total
            bar.update(done - bar.n)

        count = get_tatoeba(langs, output, mirror=mirror, on_progress=show, **limits)
    say(
        f"Wrote {counted(count, 'pair')} to {output}. "
        "Keep the third column, the attribution, if you pass them on."
    )
