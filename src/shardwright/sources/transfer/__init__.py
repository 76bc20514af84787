"""Move a download's bytes into the cache."""
