package configcmd

import (
	"testing"

	"github.com/torq-env/torq/cmd/torq/internal/cli/clitest"
)

func TestEmptyListsAndBadValues(t *testing.T) {
	const none = `{"items": []}`
	clitest.Serve(t, map[string]string{
		"GET /parameters": none, "GET /credentials": none, "GET /webhooks": none, "GET /repositories": none,
	})
	root := clitest.Root(ParamCommand, CredentialCommand, WebhookCommand, RepositoryCommand)
	clitest.Run(t, root, []clitest.Case{
		{Args: "param list", Stdout: `^No parameters\.`},
		{Args: "param list -o json", Stdout: clitest.Exactly("[]\n")},
		{Args: "credential list", Stdout: `^No credentials\.`},
		{Args: "webhook list", Stdout: `^No webhooks\.`},
		{Args: "repo list", Stdout: `^No repositories\.`},
		{Args: "param set '' value", Status: 2, Stderr: "NAME is empty"},
		{Args: "credential set aws secret", Status: 2, Stderr: "field number 1 is not FIELD=VALUE"},
		{Args: "credential set aws a=1 a=2", Status: 2, Stderr: `"a" is given twice`},
		{Args: "repo add infra file:///infra --ssh-key missing", Status: 2, Stderr: "cannot read the file of a key"},
	})
}
