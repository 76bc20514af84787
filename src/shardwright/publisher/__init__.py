"""Publishing write-once versions to a bucket."""

from shardwright.publisher.claims import release_claim
from shardwright.publisher.protocol import Published, check_can_publish, publish_version
from shardwright.publisher.publishable import why_incomplete

__all__ = ["Published", "check_can_publish", "publish_version", "release_claim", "why_incomplete"]
