//go:build cluster

// Package kservetest makes a real API server into a cluster for the KServe runtime: it holds KServe's
// CRD and the manifests in deploy/kubernetes, and a stand-in plays KServe's controller.
package kservetest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/tiltyard/tiltyard/internal/clustertest"
	"github.com/tiltyard/tiltyard/internal/serving/kserve"
)

// CRDVariable may name a file with KServe's InferenceService CRD.
const CRDVariable = "TILTYARD_TEST_KSERVE_CRD"

// The namespaces in deploy/kubernetes.
const (
	serverNamespace = "tiltyard"
	engineNamespace = "tiltyard-engines"
)

// Cluster is an API server that knows InferenceServices.
type Cluster struct {
	*clustertest.Kubernetes
	Admin dynamic.Interface

	namespaces atomic.Int32
}

// Start returns a cluster, or nil if there is no copy of the CRD, which makes NewNamespace skip.
func Start(servers *clustertest.Servers) (*Cluster, error) {
	file := os.Getenv(CRDVariable)
	if file == "" {
		file = filepath.Join(moduleRoot(), "../shared/reference/kserve/inferenceservices-crd.yaml")
		if _, err := os.Stat(file); errors.Is(err, os.ErrNotExist) {
			return nil, nil
		}
	}
	crd, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	server, err := servers.Kubernetes()
	if err != nil {
		return nil, err
	}
	admin, err := dynamic.NewForConfig(&rest.Config{
		Host: server.URL, BearerToken: server.AdminToken, TLSClientConfig: rest.TLSClientConfig{CAFile: server.CAFile}, QPS: -1,
	})
	if err != nil {
		return nil, err
	}
	c, ctx := &Cluster{Kubernetes: server, Admin: admin}, context.Background()
	if err := c.Create(ctx, string(crd)); err != nil {
		return nil, err
	}
	return c, wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
		_, err := admin.Resource(kserve.Resource).List(ctx, metav1.ListOptions{})
		return err == nil, nil
	})
}

// Namespace is one installation of deploy/kubernetes, under names of its own.
type Namespace struct {
	*Cluster
	// Name is the engines' namespace.
	Name string
	// Kubeconfig is a file with the rights of the server's service account, and no more.
	Kubeconfig string
	// Services has an administrator's rights.
	Services dynamic.ResourceInterface
}

// NewNamespace installs the manifests.
func (c *Cluster) NewNamespace(t testing.TB) *Namespace {
	t.Helper()
	if c == nil {
		t.Skipf("set %s to a file with KServe's InferenceService CRD", CRDVariable)
		return nil
	}
	n := c.namespaces.Add(1)
	servers, engines := fmt.Sprint("servers-", n), fmt.Sprint("engines-", n)
	rename := strings.NewReplacer(
		"namespace: "+engineNamespace+"\n", "namespace: "+engines+"\n", "namespace: "+serverNamespace+"\n", "namespace: "+servers+"\n",
		"Namespace\nmetadata:\n  name: "+engineNamespace+"\n", "Namespace\nmetadata:\n  name: "+engines+"\n",
		"Namespace\nmetadata:\n  name: "+serverNamespace+"\n", "Namespace\nmetadata:\n  name: "+servers+"\n",
	)
	for _, manifest := range deployManifests(t) {
		require.NoError(t, c.Create(t.Context(), rename.Replace(manifest)))
	}
	ns := &Namespace{Cluster: c, Name: engines, Kubeconfig: c.kubeconfig(t, servers), Services: c.Admin.Resource(kserve.Resource).Namespace(engines)}
	// The authorizer learns of a binding a moment after it is stored.
	require.Eventually(t, func() bool {
		_, err := ns.AsServer(t).Resource(kserve.Resource).Namespace(engines).List(t.Context(), metav1.ListOptions{})
		return err == nil
	}, time.Minute, 20*time.Millisecond)
	return ns
}

// AsServer returns a client with the rights of the server's service account.
func (n *Namespace) AsServer(t testing.TB) dynamic.Interface {
	config, err := clientcmd.BuildConfigFromFlags("", n.Kubeconfig)
	require.NoError(t, err)
	return dynamic.NewForConfigOrDie(config)
}

// Names lists the services.
func (n *Namespace) Names(t testing.TB) (names []string) {
	t.Helper()
	found, err := n.Services.List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	for _, service := range found.Items {
		names = append(names, service.GetName())
	}
	return names
}

func (c *Cluster) kubeconfig(t testing.TB, namespace string) string {
	request := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "metadata": map[string]any{"name": "tiltyard"},
	}}
	answer, err := c.Admin.Resource(Core("serviceaccounts")).Namespace(namespace).Create(t.Context(), request, metav1.CreateOptions{}, "token")
	require.NoError(t, err)
	token, _, _ := unstructured.NestedString(answer.Object, "status", "token")

	file := filepath.Join(t.TempDir(), "kubeconfig")
	require.NoError(t, clientcmd.WriteToFile(api.Config{
		Clusters:       map[string]*api.Cluster{"test": {Server: c.URL, CertificateAuthority: c.CAFile}},
		AuthInfos:      map[string]*api.AuthInfo{"test": {Token: token}},
		Contexts:       map[string]*api.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, file))
	return file
}
