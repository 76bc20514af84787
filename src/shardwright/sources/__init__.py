"""Source files: downloads, checksums, manual files and archives."""
