"""Opening a Hugging Face model: from our cache if it was converted before, and else through Transformers."""

from contextlib import suppress
from pathlib import Path

from termnmt.language.pairs import Langs
from termnmt.models.folder import SavedModel
from termnmt.models.pretrained import hub
from termnmt.models.pretrained.cache import CacheEntry


def load_pretrained(name: str, langs: Langs | None) -> SavedModel:
    """From a folder, else from the Hub's cache without a connection, else from the Hub."""
    is_local = Path(name).is_dir()
    folder = Path(name) if is_local else hub.cached(name)
    if folder and (model := CacheEntry(name, folder, langs).load()):
        return model

    from termnmt.models.pretrained.conversion import Unreadable, convert, read_settings  # takes seconds

    def converted(folder: Path) -> SavedModel:
        entry = CacheEntry(name, folder, langs)
        entry.save(model := convert(name, folder, langs))
        return model

    if is_local:
        return converted(Path(name))
    if folder:
        with suppress(Unreadable):
            return converted(folder)
    download = hub.Download(name)
    folder = download.settings()
    read_settings(name, folder, langs)  # refuse before gigabytes are fetched
    download.weights()
    return converted(folder)
