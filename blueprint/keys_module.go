package blueprint

var settingsFileSection = &section{id: "settings-file", name: "a file of settings", home: "in an item of tfvars-files or backend-config", closed: true, keys: []key{
	read("source", sourceSection.shape(), "Where the file is. It holds HCL or JSON."),
	read("content", either(textShape, mapOf(anyShape)), "The settings themselves: HCL or JSON text, or a map."),
}}

var settingsFilesShape = either(settingsFileSection.shape(), listOf(settingsFileSection.shape()))

var backendSection = &section{id: "backend", name: "backend", home: "under backend", closed: true, keys: []key{
	read("type", templated(choice(backendTypes...)), "The backend's type.").mandatory(),
	read("bucket", textOrNull, "For s3 and gcs, the bucket."),
	read("region", textOrNull, "For s3, the bucket's region."),
	read("key-prefix", textOrNull, "For s3, gcs and azurerm, the folder of the states. The default is torque-remote-state."),
	read("resource-group-name", textOrNull, "For azurerm, the storage account's resource group."),
	read("storage-account-name", textOrNull, "For azurerm, the storage account."),
	read("container-name", textOrNull, "For azurerm, the container."),
	read("base-address", textOrNull, "For http, the URL to which each state's name is added."),
	read("hostname", textOrNull, "For remote and cloud, the service's host."),
	read("organization", textOrNull, "For remote and cloud, the organization."),
	read("token", textOrNull, "For remote and cloud, the API token."),
	read("workspaces", either(workspacesSection.shape(), listOf(workspacesSection.shape())), "For remote and cloud, the workspace to use."),
}}

var workspacesSection = &section{id: "workspaces", name: "workspaces", home: "under workspaces", closed: true, keys: []key{
	read("name", textOrNull, "The workspace's name."),
	read("prefix", textOrNull, "For remote, what comes before the grain's workspace in that name."),
	read("project", textOrNull, "For cloud, the workspace's project."),
	read("tags", textOrList, "For cloud, the tags of the workspaces that the grain's workspace is one of."),
}}

var optionsSection = &section{id: "options", name: "command-options", home: "under command-options", closed: true, keys: []key{
	read("init", textOrList, "Options for init, each as -name or -name=value."),
	read("plan", textOrList, "Options for plan."),
	read("apply", textOrList, "Options for the apply of a saved plan."),
	read("destroy", textOrList, "Options for teardown's plan and its apply."),
}}
