# Which datasets go to which buckets, and when. docs/operations.md describes each key.
format_version: 1

timezone: UTC
refresh: "0 3 * * *"
audit: "0 5 * * 0"
# notify: slack-webhook/data-team
# keep: 3    # versions of each dataset that stay in the data dir

# For every dataset. Without `publish`, the root is $SHARDWRIGHT_BUCKET.
# defaults:
#   publish: gs://my-bucket

datasets:
  - mnist
  - fashion_mnist
  # - dataset: imagenet2012
  #   manual_dir: /data/downloads/manual
  #   publish: gs://my-private-bucket
