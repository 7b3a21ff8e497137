terraform {
  source = "../../modules/thing"
}
