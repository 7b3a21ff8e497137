terraform {
  # For terraform_data, which needs no provider.
  required_version = ">= 1.4"
}

variable "parent" {
  description = "An existing folder"
  type        = string
  default     = "/tmp"
}

variable "name" {
  description = "The name of the folder to make in it"
  type        = string
}

resource "terraform_data" "folder" {
  input = "${var.parent}/${var.name}"

  provisioner "local-exec" {
    command     = "mkdir \"$FOLDER\""
    environment = { FOLDER = self.input }
  }

  # rmdir, so that a file that somebody else put there is never lost.
  provisioner "local-exec" {
    when        = destroy
    command     = "test ! -e \"$FOLDER\" || rmdir \"$FOLDER\""
    environment = { FOLDER = self.input }
  }
}

output "path" {
  value = terraform_data.folder.output
}
