"""What an example looks like, as a card: a small picture, its classes and its other values."""
