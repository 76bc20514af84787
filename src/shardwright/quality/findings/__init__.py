"""What is wrong with a dataset, or has changed in it. Each finding is one module."""
