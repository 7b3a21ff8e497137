# A private bucket, and a queue that hears of each object put there. It makes real resources, in the
# AWS account of the shell that launches it, or of the agent that runs it.
#
#   bucket ─── queue
spec_version: 2
description: An S3 bucket for uploads, and an SQS queue of its events
metadata:
  display-name: Uploads on AWS
  blueprint-labels: [sample, aws]

duration: {default: 4h, max: 1w}

inputs:
  region:
    default: eu-west-1
    allowed-values: [eu-west-1, eu-central-1, us-east-1, us-west-2]

outputs:
  bucket:
    value: << .grains.bucket.outputs.name >>
  queue_url:
    value: << .grains.queue.outputs.url >>

grains:
  bucket:
    kind: terragrunt
    tf-version: 1.15.5
    tg-version: 1.0.6
    spec:
      source: {path: live/bucket}
      # root.hcl reads these.
      env-vars: &place
        - AWS_REGION: << .inputs.region >>
        - ENVIRONMENT_ID: << .envId >>
      outputs: [name, arn]

  queue:
    kind: terragrunt
    tf-version: 1.15.5
    tg-version: 1.0.6
    depends-on: bucket
    spec:
      source: {path: live/queue}
      env-vars: *place
      outputs: [url]
