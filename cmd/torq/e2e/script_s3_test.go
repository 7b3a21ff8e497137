package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

const minioVersion = "2025.01.20.14.49.07"

func init() { scriptCommands["s3-server"] = s3ServerCommand }

var installMinio = sync.OnceValues(func() (string, error) {
	prefix := filepath.Join(filepath.Dir(toolsDir()), "minio-"+minioVersion)
	binary := filepath.Join(prefix, "bin", "minio")
	if _, err := os.Stat(binary); err == nil {
		return binary, nil
	}
	if output, err := exec.Command("micromamba", "create", "-y", "-q", "--no-deps", "-p", prefix,
		"--override-channels", "-c", "conda-forge", "minio-server=="+minioVersion).CombinedOutput(); err != nil {
		return "", fmt.Errorf("install MinIO: %w\n%s", err, output)
	}
	return binary, nil
})

// s3ServerCommand is `s3-server`. It runs MinIO on loopback until the script ends, with the bucket
// "states", the access key "tester" and the secret key $S3_SECRET. It sets $S3 to its URL.
//
// The object KEY exists if the file $BUCKET/KEY/xl.meta does.
func s3ServerCommand(ts *testscript.TestScript, negated bool, args []string) {
	need(ts, !negated && len(args) == 0, "s3-server")
	binary, err := installMinio()
	ts.Check(err)
	address, data := freeAddress(ts).String(), ts.MkAbs(".s3")
	ts.Check(os.MkdirAll(filepath.Join(data, "states"), 0o755))

	const secret = "opens-the-bucket"
	server := exec.Command(binary, "server", "--quiet", "--address", address, data)
	server.Env = []string{
		"HOME=" + ts.Getenv("HOME"), "MINIO_ROOT_USER=tester", "MINIO_ROOT_PASSWORD=" + secret, "MINIO_UPDATE=off", "MINIO_BROWSER=off",
	}
	serveUntilEnd(ts, server, "http://"+address+"/minio/health/cluster")
	ts.Setenv("S3", "http://"+address)
	ts.Setenv("S3_SECRET", secret)
	ts.Setenv("BUCKET", filepath.Join(data, "states"))
}
