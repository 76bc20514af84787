"""Finished versions: where they are kept, how they are found, and what describes them."""
