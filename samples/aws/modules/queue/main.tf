terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.9" }
  }
}

variable "name" {
  description = "The queue's name"
  type        = string
}

variable "bucket" {
  description = "The bucket whose new objects it hears of"
  type        = object({ name = string, arn = string })
}

data "aws_caller_identity" "current" {}

data "aws_region" "current" {}

resource "aws_sqs_queue" "this" {
  name = var.name

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "s3.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = "arn:aws:sqs:${data.aws_region.current.region}:${data.aws_caller_identity.current.account_id}:${var.name}"
      Condition = {
        ArnEquals    = { "aws:SourceArn" = var.bucket.arn }
        StringEquals = { "aws:SourceAccount" = data.aws_caller_identity.current.account_id }
      }
    }]
  })
}

resource "aws_s3_bucket_notification" "this" {
  bucket = var.bucket.name

  queue {
    queue_arn = aws_sqs_queue.this.arn
    events    = ["s3:ObjectCreated:*"]
  }
}

output "url" {
  value = aws_sqs_queue.this.url
}
