package e2e

import (
	"os"
	"os/exec"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/torq-env/torq/grain/tool/tooltest"
)

const minioVersion = "2025.01.20.14.49.07"

func init() { scriptCommands["s3-server"] = s3ServerCommand }

// s3ServerCommand is `s3-server`. It runs MinIO on loopback until the script ends, with the bucket
// "states", the access key "tester" and the secret key $S3_SECRET. It sets $S3 to its URL.
//
// The object KEY exists if the file $BUCKET/KEY/xl.meta does.
func s3ServerCommand(ts *testscript.TestScript, negated bool, args []string) {
	checkUsage(ts, !negated && len(args) == 0, "s3-server")
	tooltest.RequireHeavy(testOf(ts), "MinIO")
	prefix, err := tooltest.Conda("minio-"+minioVersion, "--no-deps", "minio-server=="+minioVersion)
	ts.Check(err)
	address, data := freeAddress(testOf(ts)).String(), testOf(ts).TempDir()
	ts.Check(os.MkdirAll(filepath.Join(data, "states"), 0o755))

	const secret = "opens-the-bucket"
	server := exec.Command(filepath.Join(prefix, "bin", "minio"), "server", "--quiet", "--address", address, data)
	server.Env = []string{
		"HOME=" + ts.Getenv("HOME"), "MINIO_ROOT_USER=tester", "MINIO_ROOT_PASSWORD=" + secret, "MINIO_UPDATE=off", "MINIO_BROWSER=off",
	}
	serve(testOf(ts), server, get("http://"+address+"/minio/health/cluster"))
	ts.Setenv("S3", "http://"+address)
	ts.Setenv("S3_SECRET", secret)
	ts.Setenv("BUCKET", filepath.Join(data, "states"))
}
