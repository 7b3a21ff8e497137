package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/testscript"
)

const (
	motoVersion        = "5.1.22"
	awsProviderVersion = "6.9.0"
)

func init() { scriptCommands["aws-server"] = awsServerCommand }

// installAWS returns a prefix with moto and the provider, which is kept between test runs.
var installAWS = sync.OnceValues(func() (string, error) {
	prefix := filepath.Join(filepath.Dir(toolsDir()), "moto-"+motoVersion+"-aws-"+awsProviderVersion)
	lock := flock.New(prefix + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	whole := filepath.Join(prefix, "installed")
	if _, err := os.Stat(whole); err == nil {
		return prefix, nil
	} else if err := os.RemoveAll(prefix); err != nil {
		return "", err
	}
	// The provider's package would bring a Terraform of its own.
	for _, what := range [][]string{{"create", "moto==" + motoVersion}, {"install", "--no-deps", "terraform-provider-aws==" + awsProviderVersion}} {
		install := exec.Command("micromamba", append(what, "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge")...)
		if output, err := install.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", install, err, output)
		}
	}
	return prefix, os.WriteFile(whole, nil, 0o644)
})

// awsServerCommand is `aws-server`. It runs moto on loopback until the script ends, points the AWS
// settings at it, and has Terraform take the AWS provider from disk. $PYTHON has boto3.
func awsServerCommand(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 0, "aws-server")
	prefix, err := installAWS()
	ts.Check(err)
	address := freeAddress(ts)
	url, port := "http://"+address.String(), fmt.Sprint(address.Port)

	python := filepath.Join(prefix, "bin", "python")
	server := exec.Command(python, "-m", "moto.server", "--host", "127.0.0.1", "--port", port)
	server.Env = []string{"HOME=" + ts.Getenv("HOME"), "AWS_EC2_METADATA_DISABLED=true", "MOTO_PORT=" + port}
	serveUntilEnd(ts, server, url+"/moto-api/")
	mirror := fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", filepath.Join(prefix, "plugins"))
	ts.Check(os.WriteFile(ts.MkAbs(".aws.tfrc"), []byte(mirror), 0o644))
	for name, value := range map[string]string{
		"AWS_ENDPOINT_URL": url, "AWS_ACCESS_KEY_ID": "tester", "AWS_SECRET_ACCESS_KEY": "opens-nothing", "AWS_EC2_METADATA_DISABLED": "true",
		// Whatever ignored the endpoint would still get no further than moto.
		"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "127.0.0.1",
		"TF_CLI_CONFIG_FILE": ts.MkAbs(".aws.tfrc"), "PYTHON": python,
	} {
		ts.Setenv(name, value)
	}
}
