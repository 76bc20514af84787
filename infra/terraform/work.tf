# A build replaces and deletes files, so it gets a bucket apart from the published versions.

resource "google_storage_bucket" "work" {
  count = length(var.builders) > 0 ? 1 : 0

  name     = "${var.bucket}-work"
  location = var.location

  uniform_bucket_level_access = true
  public_access_prevention    = "enforced"

  # Or every deleted spill file would be paid for for another week.
  soft_delete_policy {
    retention_duration_seconds = 0
  }
}

resource "google_storage_bucket_iam_member" "build" {
  for_each = var.builders

  bucket = google_storage_bucket.work[0].name
  member = each.value
  role   = "roles/storage.objectUser"
}

output "work" {
  description = "The bucket for --data-dir, --manual-dir and Beam's --temp_location, if there are builders."
  value       = one([for each in google_storage_bucket.work : "gs://${each.name}"])
}
