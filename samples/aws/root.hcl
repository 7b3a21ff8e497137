# Shared by every unit under live/. None declares a backend, so torq keeps each one's state.
locals {
  environment = get_env("ENVIRONMENT_ID")
}

generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite_terragrunt"
  contents  = <<-HCL
    provider "aws" {
      region = "${get_env("AWS_REGION")}"

      default_tags {
        tags = { environment = "${local.environment}", managed-by = "torq" }
      }
    }
  HCL
}

inputs = {
  # A bucket's name must be unique in all of AWS, and an environment's id is fit for one.
  name = "uploads-${local.environment}"
}
