import click


@click.command()
def presets() -> None:
    """List the models that `train --preset` takes.

    Example: termnmt presets
    """
    from termnmt.models.presets import PRESETS

    for name, preset in PRESETS.items():
        click.echo(f"{name:20}{preset.summary} ({preset.shape})")
