variable "project" {
  description = "The Google Cloud project."
  type        = string
}

variable "bucket" {
  description = "The name of the bucket to make."
  type        = string
}

variable "location" {
  description = "Where the data is kept. Choose the region that trains on it."
  type        = string
  default     = "us-central1"
}

variable "prefix" {
  description = "The root's folder in the bucket, if it is not the top."
  type        = string
  default     = ""

  validation {
    condition     = can(regex("^([A-Za-z0-9._-]+(/[A-Za-z0-9._-]+)*)?$", var.prefix))
    error_message = "Write the prefix like team/datasets, with no slash at either end."
  }
}

variable "publishers" {
  description = "Who may add versions, and change none. Such as serviceAccount:NAME@PROJECT.iam.gserviceaccount.com."
  type        = set(string)
  default     = []
}

variable "readers" {
  description = "Who may load datasets. Such as group:NAME@DOMAIN."
  type        = set(string)
  default     = []
}

variable "builders" {
  description = "Who builds in the work bucket: Dataflow's workers, and whoever starts them. With none, it is not made."
  type        = set(string)
  default     = []
}

variable "staging_days" {
  description = "How long an interrupted upload can be resumed before it is cleared away."
  type        = number
  default     = 7

  validation {
    condition     = var.staging_days >= 1
    error_message = "Keep staged files for a day at least, or uploads are cleared while they run."
  }
}
