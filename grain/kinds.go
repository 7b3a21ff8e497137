package grain

// The kinds of grain. Terraform and OpenTofu also name the engine under Terragrunt.
const (
	Terragrunt = "terragrunt"
	Terraform  = "terraform"
	OpenTofu   = "opentofu"
	Shell      = "shell"
	// ProvisionOnly has provisioners and nothing else.
	ProvisionOnly = "provision"
	// Blueprint is a nested blueprint. It has no runs: its grains do.
	Blueprint = "blueprint"
)

// Scripted is true of the kinds that have no module, plan or state.
func Scripted(kind string) bool { return kind == Shell || kind == ProvisionOnly }
