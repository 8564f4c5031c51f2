//go:build cluster

package kservetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"
)

// Core names a resource of the core API group.
func Core(resource string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Version: "v1", Resource: resource}
}

// Create stores the objects of a YAML text. An unknown field is an error.
func (c *Cluster) Create(ctx context.Context, manifest string) error {
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifest))
	for {
		var u unstructured.Unstructured
		if err := decoder.Decode(&u.Object); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if u.Object == nil {
			continue
		}
		resource, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
		strict := metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict}
		if _, err := c.Admin.Resource(resource).Namespace(u.GetNamespace()).Create(ctx, &u, strict); err != nil {
			return fmt.Errorf("%s %s: %w", u.GetKind(), u.GetName(), err)
		}
	}
}

// deployManifests returns the files that the kustomization lists, in its order.
func deployManifests(t testing.TB) (manifests []string) {
	read := func(name string) []byte {
		text, err := os.ReadFile(filepath.Join(moduleRoot(), "deploy/kubernetes", name))
		require.NoError(t, err)
		return text
	}
	var kustomization struct{ Resources []string }
	require.NoError(t, yaml.Unmarshal(read("kustomization.yaml"), &kustomization))
	for _, name := range kustomization.Resources {
		manifests = append(manifests, string(read(name)))
	}
	return manifests
}

func moduleRoot() string {
	dir, _ := os.Getwd()
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}
