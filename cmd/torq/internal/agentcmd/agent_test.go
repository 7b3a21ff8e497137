package agentcmd

import (
	"testing"

	"github.com/torq-env/torq/cmd/torq/internal/cli/clitest"
)

func TestAgentCommands(t *testing.T) {
	clitest.Serve(t, map[string]string{"GET /agents": `{"items": []}`, "DELETE /agents/far": "{}"})
	clitest.Run(t, clitest.Root(New), []clitest.Case{
		{Args: "agent ls", Stdout: `^No agents\.`},
		{Args: "agent rm far", Stdout: clitest.Exactly("Removed the agent far.\n")},
		{Args: "agent rm far -o json", Stdout: clitest.Exactly("{\n  \"removed\": \"far\"\n}\n")},
		{Args: "agent set far", Status: 2, Stderr: "give all of its labels"},
		{Args: "agent run", Status: 2, Stderr: "--name is missing"},
		{Args: "agent run --name far --max-runs 0", Status: 2, Stderr: "--max-runs must be at least 1"},
		{Args: "agent run --name far", Status: 2, Stderr: "set TORQ_TOKEN"},
	})
}
