# `terraform test` plans against a mock of the provider, and needs no credentials.
mock_provider "google" {}

variables {
  project    = "example"
  bucket     = "example-data"
  prefix     = "ml"
  publishers = ["serviceAccount:worker@example.iam.gserviceaccount.com"]
  readers    = ["group:training@example.com"]
}

run "only_staging_can_be_deleted" {
  command = plan

  assert {
    condition = [for each in google_storage_bucket_iam_member.stage : each.condition[0].expression] == [
      "resource.name.startsWith(\"projects/_/buckets/example-data/objects/ml/staging/\")"
    ]
    error_message = "A publisher may delete outside staging/."
  }

  assert {
    condition     = one(google_storage_bucket.datasets.lifecycle_rule[0].condition).matches_prefix == tolist(["ml/staging/"])
    error_message = "The clean-up reaches beyond staging/."
  }

  assert {
    condition     = toset(keys(google_storage_bucket_iam_member.create)) == var.publishers
    error_message = "Someone other than the publishers may write."
  }

  assert {
    condition     = output.root == "gs://example-data/ml"
    error_message = "The root is not the bucket and its prefix."
  }
}

run "builders_reach_only_the_work_bucket" {
  command = plan

  variables {
    builders = ["serviceAccount:dataflow@example.iam.gserviceaccount.com"]
  }

  assert {
    condition     = [for each in google_storage_bucket_iam_member.build : each.bucket] == ["example-data-work"]
    error_message = "A builder may write outside the work bucket."
  }

  assert {
    condition     = length(setintersection(keys(google_storage_bucket_iam_member.read), var.builders)) == 0
    error_message = "A builder has a role on the published bucket."
  }
}
