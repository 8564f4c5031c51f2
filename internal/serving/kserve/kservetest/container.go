//go:build cluster

package kservetest

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tiltyard/tiltyard/internal/blob/s3/s3test"
	"github.com/tiltyard/tiltyard/internal/clustertest"
)

type container struct {
	Name, Image string
	Args        []string
	Env         []struct {
		Name, Value string
		ValueFrom   *struct{ SecretKeyRef struct{ Name, Key string } }
	}
	ReadinessProbe struct {
		HTTPGet struct{ Path string }
	}
	Resources                struct{ Limits map[string]string }
	TerminationMessagePolicy string
}

func (c container) variable(name string) string {
	for _, variable := range c.Env {
		if variable.Name == name {
			return variable.Value
		}
	}
	return ""
}

// run runs the container's command until it ends, and calls ready once its probe passes. A folder and a
// loopback port stand in for the pod's volume and network.
func (c *Controller) run(ctx context.Context, engine container, models string, ready func(url string)) (exitCode int, output string) {
	if engine.Name != "kserve-container" || c.Images[engine.Image] == "" {
		return 1, "there is no kserve-container with a known image"
	}
	env, err := c.environment(ctx, engine)
	if err != nil {
		return 1, err.Error()
	}
	port := clustertest.FreePort()
	cmd := exec.CommandContext(ctx, c.Images[engine.Image])
	for _, arg := range engine.Args {
		if arg == "8080" || strings.HasPrefix(arg, "0.0.0.0") {
			arg = strings.NewReplacer("0.0.0.0", "127.0.0.1", "8080", port).Replace(arg)
		}
		cmd.Args = append(cmd.Args, strings.Replace(arg, "/mnt/models", models, 1))
	}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var log bytes.Buffer
	cmd.Stderr, cmd.SysProcAttr = &log, &syscall.SysProcAttr{}
	clustertest.DieWithParent(cmd.SysProcAttr, syscall.SIGKILL)

	alive, ended := context.WithCancel(context.Background())
	go func() {
		defer ended()
		_ = cmd.Run() // The exit code tells.
	}()
	if url := "http://127.0.0.1:" + port; probe(alive, url+engine.ReadinessProbe.HTTPGet.Path) {
		ready(url)
	}
	<-alive.Done()
	return cmd.ProcessState.ExitCode(), strings.ReplaceAll(log.String(), models, "/mnt/models")
}

func probe(ctx context.Context, url string) bool {
	client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 5 * time.Second}
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if response, err := client.Get(url); err == nil {
			_ = response.Body.Close()
			if response.StatusCode == http.StatusOK {
				return true
			}
		}
	}
	return false
}

func (c *Controller) environment(ctx context.Context, engine container) (map[string]string, error) {
	env := map[string]string{}
	for _, variable := range engine.Env {
		if env[variable.Name] = variable.Value; variable.ValueFrom == nil {
			continue
		}
		ref := variable.ValueFrom.SecretKeyRef
		secret, err := c.Namespace.Admin.Resource(Core("secrets")).Namespace(c.Namespace.Name).Get(ctx, ref.Name, metav1.GetOptions{})
		if err != nil {
			return nil, err
		}
		encoded, found, _ := unstructured.NestedString(secret.Object, "data", ref.Key)
		value, err := base64.StdEncoding.DecodeString(encoded)
		if !found || err != nil {
			return nil, fmt.Errorf("the Secret %s has no key %s", ref.Name, ref.Key)
		}
		env[variable.Name] = string(value)
	}
	return env, nil
}

// fetch copies everything under the URI into the folder, without the code that stored it.
func (c *Controller) fetch(ctx context.Context, uri, folder string) error {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(uri, "s3://"), "/")
	client := s3test.Client(c.Storage)
	found, err := client.ListObjectsV2(ctx, &awss3.ListObjectsV2Input{Bucket: &bucket, Prefix: &prefix})
	if err != nil {
		return err
	}
	if len(found.Contents) == 0 {
		return fmt.Errorf("no model found in %s", uri)
	}
	for _, listed := range found.Contents {
		object, err := client.GetObject(ctx, &awss3.GetObjectInput{Bucket: &bucket, Key: listed.Key})
		if err != nil {
			return err
		}
		content, err := io.ReadAll(object.Body)
		_ = object.Body.Close()
		if err == nil {
			err = os.WriteFile(filepath.Join(folder, strings.TrimPrefix(*listed.Key, prefix)), content, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
