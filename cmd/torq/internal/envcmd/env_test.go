package envcmd

import (
	"testing"

	"github.com/torq-env/torq/cmd/torq/internal/cli/clitest"
)

func TestALaunchsMistakesAreFoundBeforeAServerStarts(t *testing.T) {
	clitest.Isolate(t)
	t.Chdir("testdata")
	clitest.Run(t, clitest.Root(New), []clitest.Case{
		{Args: "env start idle.yaml -i tag", Status: 2, Stderr: "--input number 1 is not NAME=VALUE"},
		{Args: "env start idle.yaml --inputs-file nowhere.yaml", Status: 2, Stderr: "--inputs-file nowhere.yaml: no such file"},
		{Args: "env start idle.yaml -d 1h --no-expiry", Status: 2, Stderr: "give --duration or --no-expiry, not both"},
		{Args: "env start idle.yaml -d soon", Status: 2, Stderr: `invalid argument "soon"`},
		{Args: "env start idle.yaml --wait --detach", Status: 2, Stderr: "give --wait or --detach, not both"},
		{Args: "env start idle.yaml --store infra=nowhere", Status: 2, Stderr: "nowhere is not a folder"},
		{Args: "env start idle.yaml --store infra", Status: 2, Stderr: "is not NAME=DIR"},
		{Args: "env start idle.yaml --pass-env NOT_SET", Status: 2, Stderr: `"NOT_SET" is none`},
		{Args: "env start idle.yaml --yes", Status: 2, Stderr: "--yes needs --upsert"},
		{Args: "env start idle.yaml --upsert", Status: 2, Stderr: "--upsert needs the environment's name"},
		{Args: "env start web --upsert -n demo --branch next", Status: 2, Stderr: "cannot move to another --branch"},
		{Args: "env start missing.yaml", Status: 2, Stderr: "there is no such file"},
	})
}

func TestBadFlagsSendNoRequest(t *testing.T) {
	clitest.Serve(t, nil)
	clitest.Run(t, clitest.Root(New), []clitest.Case{
		{Args: "env approve demo app --digest ''", Status: 2, Stderr: "--digest is empty"},
		{Args: "env drift demo --already-gone", Status: 2, Stderr: "--already-gone needs --fix"},
		{Args: "env end demo --force --release", Status: 2, Stderr: "give --force or --release, not both"},
		{Args: "env end demo --pass-env HOME", Status: 2, Stderr: "--pass-env needs --refresh-env"},
		{Args: "env extend demo", Status: 2, Stderr: "say by how long"},
		{Args: "env plan demo", Status: 2, Stderr: "GRAIN is missing"},
		{Args: "env rollback demo --to 0", Status: 2, Stderr: "--to takes a revision's number"},
		{Args: "env state demo app --list --restore 1", Status: 2, Stderr: "give only one of"},
		{Args: "env state demo app --version last -o json", Status: 2, Stdout: `"error": .*is not a version`, Stderr: `"last" is not a version`},
	})
}
