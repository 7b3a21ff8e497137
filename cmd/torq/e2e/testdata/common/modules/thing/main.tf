variable "cloud" { type = string }
variable "name" { type = string }
variable "content" {
  type    = string
  default = ""
}

resource "terraform_data" "thing" {
  input = { CLOUD = var.cloud, NAME = var.name, CONTENT = var.content }

  provisioner "local-exec" {
    command     = "sh ${path.module}/step.sh create creating created"
    environment = self.input
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "sh ${path.module}/step.sh destroy destroying destroyed"
    environment = self.input
  }
}

output "name" { value = terraform_data.thing.output.NAME }
output "content" { value = terraform_data.thing.output.CONTENT }
