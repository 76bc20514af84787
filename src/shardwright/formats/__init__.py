"""The bytes of a TFDS dataset: records, shards and metadata. Also the YAML reader."""
