# It declares no backend, so torq keeps its state.
terraform {
  source = "../../modules/tenant"
}

inputs = {
  region = "eu"
}
