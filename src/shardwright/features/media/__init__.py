"""Reads video, audio and pose files a piece at a time. PyAV is imported only when used."""
