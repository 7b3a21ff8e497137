package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/torq-env/torq/grain/tool/tooltest"
)

const motoVersion = "5.1.22"

func init() { scriptCommands["aws-server"] = awsServerCommand }

// serveMoto runs moto on loopback until the test ends. It returns the variables that point the AWS provider at it, and
// $PYTHON, which has boto3.
func serveMoto(t testing.TB) map[string]string {
	t.Helper()
	tooltest.RequireHeavy(t, "moto")
	prefix, err := tooltest.Conda("moto-"+motoVersion, "moto=="+motoVersion)
	must(t, err)
	address := freeAddress(t)
	url, port, python := "http://"+address.String(), fmt.Sprint(address.Port), filepath.Join(prefix, "bin", "python")
	server := exec.Command(python, "-m", "moto.server", "--host", "127.0.0.1", "--port", port)
	server.Env = []string{"HOME=" + t.TempDir(), "AWS_EC2_METADATA_DISABLED=true", "MOTO_PORT=" + port}
	serve(t, server, get(url+"/moto-api/"))
	return map[string]string{
		"AWS_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "opens-nothing",
		"AWS_EC2_METADATA_DISABLED": "true", "PYTHON": python,
		// A client that ignores the endpoint still gets no further than moto.
		"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1",
	}
}

// awsServerCommand is `aws-server`. It runs moto on loopback until the script ends, points the AWS
// settings at it, and has Terraform take the AWS provider from disk.
func awsServerCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) == 0, "aws-server")
	for name, value := range serveMoto(testOf(ts)) {
		ts.Setenv(name, value)
	}
	useUnpacked(ts, "aws")
}

func useUnpacked(ts *testscript.TestScript, providers ...string) {
	mirror, err := mirrorOf(providers...)
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(".unpacked.tfrc"), []byte(mirror), 0o644))
	ts.Setenv("TF_CLI_CONFIG_FILE", ts.MkAbs(".unpacked.tfrc"))
}
