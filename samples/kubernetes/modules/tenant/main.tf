# This stands for a database or an account in some service. It needs no provider.
variable "name" { type = string }
variable "region" { type = string }

resource "terraform_data" "tenant" {
  input = var.name
}

resource "terraform_data" "key" {}

output "id" {
  value = "${var.region}-${substr(terraform_data.tenant.id, 0, 8)}"
}

output "name" {
  value = terraform_data.tenant.output
}

# A real module would take this from the service, or from random_password: the id that it is made of is in the log.
output "api_key" {
  value     = sha256(terraform_data.key.id)
  sensitive = true
}
