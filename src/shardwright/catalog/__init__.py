"""From what a user types to a dataset definition."""

from shardwright.catalog.registry import available
from shardwright.catalog.resolver import resolve

__all__ = ["available", "resolve"]
