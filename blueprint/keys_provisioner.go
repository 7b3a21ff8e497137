package blueprint

import (
	"strings"

	"github.com/torq-env/torq/grain"
)

var (
	provisionerTypes       = []string{grain.UploadFile, grain.LocalExec, grain.RemoteExec}
	provisionerTimes       = []string{"create", "destroy"}
	afterFailedProvisioner = []string{"fail", "continue"}

	// keysOfType lists the keys that not every type of provisioner takes.
	keysOfType = map[string][]string{
		grain.UploadFile: {"source", "content", "destination"},
		grain.LocalExec:  {"command", "working-dir", "interpreter", "environment"},
		grain.RemoteExec: {"inline", "script", "scripts"},
	}

	winRMKeys  = strings.Fields("https insecure use-ntlm cacert cert key")
	sharedKeys = strings.Fields("type host port user password timeout script-path")
	secretKeys = strings.Fields("password private-key bastion-password bastion-private-key key")

	pathShape = either(textShape, sourceSection.shape())
)

var provisionerSection = &section{id: "provisioner", name: "a provisioner", home: "in an item of provisioners", closed: true, keys: anyCase(
	read("type", choice(provisionerTypes...), "What the provisioner does.").mandatory(),
	read("when", choice(provisionerTimes...), "After the apply, which is the default, or before the destroy."),
	read("if", templated(boolShape), "The provisioner is skipped unless this is true."),
	read("on-failure", templated(choice(afterFailedProvisioner...)), "With continue, a failure is a warning, and the next provisioner runs."),
	read("retry", textShape, "How many more tries it gets, from 0 to 10."),
	read("timeout", textShape, "The longest that one try may take, connecting included."),
	read("connection", connectionSection.shape(), "Keys to lay over the grain's own connection."),
	read("source", pathShape, "For file: the file or folder to upload."),
	read("content", textShape, "For file: the text to upload."),
	read("destination", textShape, "For file: the path on the host."),
	read("command", textShape, "For local-exec: what to run on the agent. A rendered value in it is data, never code."),
	read("working-dir", textShape, "For local-exec: the folder to run in."),
	read("interpreter", listOf(textShape), "For local-exec: the program that runs the command, and its arguments."),
	read("environment", pairsShape, "For local-exec: more environment variables."),
	read("inline", textOrList, "For remote-exec: commands for one shell. The first that fails ends it."),
	read("script", pathShape, "For remote-exec: a script to upload and run."),
	read("scripts", listOf(pathShape), "For remote-exec: scripts to upload and run, in order."),
)}

var connectionSection = &section{id: "connection", name: "connection", home: "under connection", closed: true, keys: anyCase(
	read("host", textShape, "The host's name or address."),
	read("type", templated(choice(grain.SSH, grain.WinRM)), "The protocol. The default is ssh."),
	read("port", textShape, "The default is 22 for SSH, and 5985 or with https 5986 for WinRM."),
	read("user", textShape, "The default is root for SSH, and Administrator for WinRM."),
	read("password", textShape, "The user's password."),
	read("timeout", textShape, "How long to keep trying to connect. The default is 5m."),
	read("script-path", textShape, "Where scripts are uploaded. %RAND% stands for random letters."),
	read("private-key", textShape, "The text of an SSH key."),
	read("certificate", textShape, "The text of a signed certificate for the SSH key."),
	read("agent", templated(boolShape), "Whether to use the SSH agent. The default is true if there is no password or key."),
	read("agent-identity", textShape, "Which of the SSH agent's keys to use."),
	read("host-key", textShape, "The host's public key, or its authority's. Without it, the first key seen is pinned."),
	read("bastion-host", textShape, "An SSH host to connect through."),
	read("bastion-port", textShape, "The default is port."),
	read("bastion-user", textShape, "The default is user."),
	read("bastion-password", textShape, "The default is password."),
	read("bastion-private-key", textShape, "The default is private-key."),
	read("bastion-certificate", textShape, "The default is certificate."),
	read("bastion-host-key", textShape, "The bastion's public key, or its authority's."),
	read("https", templated(boolShape), "With true, WinRM goes over HTTPS."),
	read("insecure", templated(boolShape), "With true, WinRM's certificate is not checked, or without https the password may go unencrypted."),
	read("use-ntlm", templated(boolShape), "With true, WinRM signs in with NTLM."),
	read("cacert", textShape, "The text of the certificate that signed WinRM's."),
	read("cert", textShape, "The text of a client certificate for WinRM."),
	read("key", textShape, "The text of that certificate's key."),
)}

// anyCase adds each key's snake_case and camelCase spellings, which are Terraform's and CDKTF's.
func anyCase(keys ...key) []key {
	for i, k := range keys {
		words := strings.Split(k.name, "-")
		camel := words[0]
		for _, word := range words[1:] {
			camel += strings.ToUpper(word[:1]) + word[1:]
		}
		if len(words) > 1 {
			keys[i] = k.alsoSpelled(strings.Join(words, "_"), camel)
		}
	}
	return keys
}
