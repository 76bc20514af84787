"""Serialized records, in order or by position, from a disk or a bucket."""
