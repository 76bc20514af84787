"""What runs in the builder's process. Nothing else may import it, as it imports TFDS."""
