"""Decodes serialized records to NumPy examples and batches."""
