"""Finding a named model in the Hub's cache, or fetching it."""

import logging
import sys
from contextlib import nullcontext
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub.errors import GatedRepoError, HfHubHTTPError

from termnmt.errors import TermnmtError

logger = logging.getLogger(__name__)

_PATIENCE = 5.0  # seconds; the library's own calls retry for minutes
_SETTINGS = ["*.json", "*.spm", "*.model"]
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # the first kind that the model has


def cached(name: str) -> Path | None:
    """The folder of an earlier download, which may be incomplete."""
    config = hub.try_to_load_from_cache(name, "config.json")
    return Path(config).parent if isinstance(config, str) else None


def download_settings(name: str) -> Path:
    """Everything but the weights. Code is never fetched."""
    _check_reachable(name)
    return _fetch(name, _SETTINGS)


def download_weights(name: str) -> None:
    logger.info("Downloading %s; this happens once.", name)
    for pattern in _WEIGHTS:
        if any(_fetch(name, [pattern]).glob(pattern)):
            return


def _fetch(name: str, patterns: list[str]) -> Path:
    shows_bars = sys.stderr.isatty() and logger.isEnabledFor(logging.INFO)
    try:
        with nullcontext() if shows_bars else hub.utils.disable_progress_bars():
            return Path(hub.snapshot_download(name, allow_patterns=patterns, ignore_patterns="*/*"))
    except Exception as error:  # the errors of the Hub's HTTP client share no base with its own
        raise _unreachable(name, error) from None


def _check_reachable(name: str) -> None:
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"), timeout=_PATIENCE)
    except GatedRepoError:
        raise TermnmtError("is gated; accept its terms on the Hub, then run `hf auth login`", name) from None
    except Exception as error:
        if isinstance(error, HfHubHTTPError) and error.response.status_code in (401, 404):
            raise TermnmtError("is neither a folder here nor a model on the Hugging Face Hub", name) from None
        raise _unreachable(name, error) from None


def _unreachable(name: str, error: Exception) -> TermnmtError:
    reason = str(error).strip().partition("\n")[0][:120] or type(error).__name__
    return TermnmtError(
        f"cannot be downloaded from {hub.constants.ENDPOINT} ({reason}). Set HF_ENDPOINT to a mirror that "
        "you can reach, or copy the model's files into a local folder and name that as the model",
        name,
    )
