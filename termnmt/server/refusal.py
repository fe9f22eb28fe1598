"""Errors as the server answers and logs them."""

import logging
import traceback

from termnmt.errors import TermnmtError

logger = logging.getLogger(__name__)


class Refusal(TermnmtError):
    """An error with an HTTP status of its own."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def as_refusal(error: Exception) -> Refusal:
    """Bad data is a 400. Any other error is logged, but not its message, which may quote text."""
    if isinstance(error, TermnmtError):
        return error if isinstance(error, Refusal) else Refusal(400, str(error))
    frames = "".join(traceback.format_tb(error.__traceback__))
    logger.error("a request failed with %s at:\n%s", type(error).__name__, frames.rstrip())
    return Refusal(500, "the server failed on this request; its log says where")
