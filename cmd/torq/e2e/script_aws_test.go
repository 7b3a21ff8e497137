package e2e

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/torq-env/torq/grain/tool/tooltest"
)

const motoVersion = "5.1.22"

func init() { scriptCommands["aws-server"] = awsServerCommand }

// moto is a server that has not started.
type moto struct {
	*exec.Cmd
	url string
	// variables point the AWS provider at it. $PYTHON has boto3.
	variables map[string]string
}

func newMoto(address *net.TCPAddr, home string) (moto, error) {
	prefix, err := tooltest.Conda("moto-"+motoVersion, "moto=="+motoVersion)
	url, port, python := "http://"+address.String(), fmt.Sprint(address.Port), filepath.Join(prefix, "bin", "python")
	server := exec.Command(python, "-m", "moto.server", "--host", "127.0.0.1", "--port", port)
	server.Env = []string{"HOME=" + home, "AWS_EC2_METADATA_DISABLED=true", "MOTO_PORT=" + port}
	return moto{server, url + "/moto-api/", map[string]string{
		"AWS_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "opens-nothing", "AWS_EC2_METADATA_DISABLED": "true",
		// Whatever ignored the endpoint would still get no further than moto.
		"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1", "PYTHON": python,
	}}, err
}

// awsServerCommand is `aws-server`. It runs moto on loopback until the script ends, points the AWS
// settings at it, and has Terraform take the AWS provider from disk.
func awsServerCommand(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 0, "aws-server")
	tooltest.RequireHeavy(testOf(ts), "moto")
	server, err := newMoto(freeAddress(ts), ts.Getenv("HOME"))
	ts.Check(err)
	serveUntilEnd(ts, server.Cmd, server.url)
	for name, value := range server.variables {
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
