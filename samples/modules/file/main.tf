terraform {
  # For templatestring.
  required_version = ">= 1.9"
}

variable "folder" {
  description = "Where to write the file"
  type        = string
}

variable "name" {
  description = "The file's name"
  type        = string
}

variable "template" {
  description = "The file's content, as a Terraform template"
  type        = string
}

variable "values" {
  description = "What the template may refer to"
  type        = map(string)
}

resource "terraform_data" "file" {
  input            = "${var.folder}/${var.name}"
  triggers_replace = [templatestring(var.template, var.values)]

  provisioner "local-exec" {
    command     = "printf %s \"$CONTENT\" > \"$FILE\""
    environment = { FILE = self.input, CONTENT = self.triggers_replace[0] }
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "rm -f \"$FILE\""
    environment = { FILE = self.input }
  }
}

output "name" {
  value = var.name
}

output "path" {
  value = terraform_data.file.output
}
