//go:build cluster

package clustertest

import (
	"net/http"
	"os"
	"path/filepath"
	"syscall"
)

// The credentials of every MinIO that this package starts.
const (
	MinIOUser     = "tiltyard-test"
	MinIOPassword = "tiltyard-test-password"
)

// AWSEnvironment gives the AWS SDK those credentials, and no other place to look.
var AWSEnvironment = map[string]string{
	"AWS_ACCESS_KEY_ID": MinIOUser, "AWS_SECRET_ACCESS_KEY": MinIOPassword, "AWS_REGION": "us-east-1",
	"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull,
}

// MinIO is a server that speaks S3.
type MinIO struct {
	*Process
	URL string
}

// MinIO starts a server with no buckets.
func (s *Servers) MinIO() (*MinIO, error) {
	dir, err := s.folder("minio")
	if err != nil {
		return nil, err
	}
	address := "127.0.0.1:" + FreePort()
	m := &MinIO{URL: "http://" + address, Process: &Process{
		program: "minio", quit: syscall.SIGKILL,
		args: []string{"server", "--quiet", "--address", address, filepath.Join(dir, "data")},
		env: []string{
			"HOME=" + dir, "MINIO_ROOT_USER=" + MinIOUser, "MINIO_ROOT_PASSWORD=" + MinIOPassword,
			"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CI_CD=on",
		},
		ready: answers(&http.Client{Transport: &http.Transport{}}, "http://"+address+"/minio/health/cluster"),
	}}
	return m, s.start(m.Process, dir)
}
