"""Messy exports in, a DuckDB warehouse out, with every row accounted for."""

from typing import TYPE_CHECKING

from pipeline_assets.errors import PipelineError, UsageError

if TYPE_CHECKING:
    from pipeline_assets.service.books import Books

__version__ = "0.3.0"
__all__ = ["Books", "PipelineError", "UsageError"]


def __getattr__(name: str) -> object:
    """`Books` is imported on first use, so that `pipeline --help` loads no database."""
    if name != "Books":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from pipeline_assets.service.books import Books

    return Books
