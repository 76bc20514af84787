"""The gate's pass over pictures, sound and video: each is decoded once, and its measures kept."""
