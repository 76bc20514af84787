"""Archives and folders, read in place. Nothing is unpacked to disk."""

from shardwright.sources.archives.compression import open_decompressed
from shardwright.sources.archives.read import Member, all_members, is_random_access, members, stream

__all__ = ["Member", "all_members", "is_random_access", "members", "open_decompressed", "stream"]
