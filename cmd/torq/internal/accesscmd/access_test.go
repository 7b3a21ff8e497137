package accesscmd

import (
	"testing"

	"github.com/torq-env/torq/cmd/torq/internal/cli/clitest"
)

func TestBadFlagsSendNoRequest(t *testing.T) {
	clitest.Serve(t, nil)
	root := clitest.Root(LoginCommand, UserCommand, TokenCommand, SpaceCommand, AuditCommand)
	clitest.Run(t, root, []clitest.Case{
		{Args: "login local", Status: 2, Stderr: "the local one needs no login"},
		{Args: "login --user dana --token t", Status: 2, Stderr: "give --user or --token, not both"},
		{Args: "token create ci", Status: 2, Stderr: "say which role with --role"},
		{Args: "space grant dana", Status: 2, Stderr: "say which role with --role"},
		{Args: "space set web", Status: 2, Stderr: "give --max-duration"},
		{Args: "user create dana --role boss", Status: 2, Stderr: `"boss" is no role`},
		{Args: "user create dana --all-spaces", Status: 2, Stderr: "say which role with --role"},
		{Args: "user set dana", Status: 2, Stderr: "say what to change"},
		{Args: "audit --limit 0", Status: 2, Stderr: "--limit must be 1 or more"},
	})
}
