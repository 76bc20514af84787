"""Datasets made from finished versions of others: `from:pets`, or `from:` in YAML."""
