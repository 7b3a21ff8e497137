terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.9" }
  }
}

variable "name" {
  description = "The bucket's name"
  type        = string
}

resource "aws_s3_bucket" "this" {
  bucket = var.name

  # The uploads go with the environment. Without this, the first of them would fail the teardown.
  force_destroy = true
}

resource "aws_s3_bucket_public_access_block" "this" {
  bucket                  = aws_s3_bucket.this.id
  block_public_acls       = true
  block_public_policy     = true
  ignore_public_acls      = true
  restrict_public_buckets = true
}

output "name" {
  value = aws_s3_bucket.this.id
}

output "arn" {
  value = aws_s3_bucket.this.arn
}
