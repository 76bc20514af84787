"""Google Cloud Storage, through google-cloud-storage. Only `store_for` imports this package."""
