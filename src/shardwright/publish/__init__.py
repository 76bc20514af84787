"""Publishing write-once versions to a bucket."""

from shardwright.publish.claims import release_claim
from shardwright.publish.protocol import Published, check_can_publish, publish_version
from shardwright.publish.publishable import why_incomplete

__all__ = ["Published", "check_can_publish", "publish_version", "release_claim", "why_incomplete"]
