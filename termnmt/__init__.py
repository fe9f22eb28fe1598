"""Machine translation that obeys a glossary."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from termnmt.config import TrainConfig
    from termnmt.contest.submit import submit
    from termnmt.errors import Cancelled, TermnmtError
    from termnmt.evaluation.metrics import evaluate
    from termnmt.memory.store import Memory
    from termnmt.models.export import export
    from termnmt.pipeline.qa import check
    from termnmt.runtime import tune_process
    from termnmt.terms.entry import Entry
    from termnmt.terms.glossary import Glossary
    from termnmt.training.run import train
    from termnmt.translator import Translator

__version__ = "0.3.0"
__all__ = [
    "Cancelled",
    "Entry",
    "Glossary",
    "Memory",
    "TermnmtError",
    "TrainConfig",
    "Translator",
    "check",
    "evaluate",
    "export",
    "submit",
    "train",
    "tune_process",
]

# Names load on first use, because importing torch takes over a second.
_MODULES = {
    "Cancelled": "errors",
    "Entry": "terms.entry",
    "Glossary": "terms.glossary",
    "Memory": "memory.store",
    "TermnmtError": "errors",
    "TrainConfig": "config",
    "Translator": "translator",
    "check": "pipeline.qa",
    "evaluate": "evaluation.metrics",
    "export": "models.export",
    "submit": "contest.submit",
    "train": "training.run",
    "tune_process": "runtime",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
