"""Loading datasets: NumPy iteration, random access and tf.data."""
