"""Finding a model in the Hub's cache, or fetching it. Its name is `owner/name` or `owner/name@revision`."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from fnmatch import fnmatch
from pathlib import Path

import huggingface_hub as hub

from termnmt.errors import TermnmtError

logger = logging.getLogger(__name__)

_SETTINGS = ("*.json", "*.spm", "*.model")
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # the first kind that the model has


def cached(name: str) -> Path | None:
    """The folder of an earlier download, which may be incomplete.

    This follows the cache's documented layout, since the Hub's own look-up imports its HTTP client.
    """
    repository, revision = _parsed(name)
    root = Path(hub.constants.HF_HUB_CACHE, "--".join(["models", *repository.split("/")]))
    with suppress(ValueError, OSError):  # a malformed name, which the download reports
        reference = root / "refs" / revision
        commit = reference.read_text().strip() if reference.is_file() else revision
        if commit.isalnum() and (root / "snapshots" / commit / "config.json").is_file():
            return root / "snapshots" / commit
    return None


class Download:
    """Lists the files itself, as `snapshot_download` does so without a timeout. Code is never fetched."""

    def __init__(self, name: str) -> None:
        self._name, (self._repository, self._revision) = name, _parsed(name)
        timeout = hub.constants.HF_HUB_ETAG_TIMEOUT
        with self._asking():
            url = hub.hf_hub_url(self._repository, "config.json", revision=self._revision)
            hub.get_hf_file_metadata(
                url, timeout=timeout
            )  # unlike the listing, it shows that a model is gated
            info = hub.HfApi().model_info(self._repository, revision=self._revision, timeout=timeout)
        self._files = [file.rfilename for file in info.siblings or () if "/" not in file.rfilename]

    def settings(self) -> Path:
        """Fetches everything but the weights, and returns the folder."""
        for file in self._matching(*_SETTINGS):
            self._fetch(file)
        return self._fetch("config.json").parent

    def weights(self) -> None:
        logger.info("Downloading %s; this happens once.", self._name)
        for file in next(filter(None, map(self._matching, _WEIGHTS)), ()):
            self._fetch(file)

    def _matching(self, *patterns: str) -> list[str]:
        return [file for file in self._files if any(fnmatch(file, pattern) for pattern in patterns)]

    def _fetch(self, file: str) -> Path:
        shows_bars = sys.stderr.isatty() and logger.isEnabledFor(logging.INFO)
        with self._asking(), nullcontext() if shows_bars else hub.utils.disable_progress_bars():
            return Path(hub.hf_hub_download(self._repository, file, revision=self._revision))

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # the errors of the Hub's HTTP client share no base with its own
            raise TermnmtError(self._explained(error), self._name) from None

    def _explained(self, error: Exception) -> str:
        if isinstance(error, hub.errors.GatedRepoError):
            return "is gated; accept its terms on the Hub, then run `hf auth login`"
        if isinstance(error, hub.errors.RevisionNotFoundError):
            return f"has no revision {self._revision} on the Hugging Face Hub"
        if isinstance(error, hub.errors.HfHubHTTPError) and error.response.status_code in (401, 404):
            return (
                "is neither a folder here nor a model that the Hugging Face Hub shows you; "
                "if it is private or your token has expired, run `hf auth login`"
            )
        reason = str(error).strip().partition("\n")[0][:120] or type(error).__name__
        return (
            f"cannot be downloaded from {hub.constants.ENDPOINT} ({reason}). Set HF_ENDPOINT to a mirror "
            "that you can reach, or HF_HUB_ETAG_TIMEOUT to more seconds for a slow one, or copy the model's "
            "files into a local folder and name that as the model"
        )


def _parsed(name: str) -> tuple[str, str]:
    repository, _, revision = name.partition("@")
    return repository, revision or "main"
