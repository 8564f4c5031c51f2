//go:build cluster

package clustertest

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
)

// Kubernetes is an API server with RBAC. No controller, webhook or kubelet runs beside it.
type Kubernetes struct {
	*Process
	URL string
	// CAFile holds its certificate.
	CAFile     string
	AdminToken string
}

// Kubernetes starts etcd and kube-apiserver.
func (s *Servers) Kubernetes() (*Kubernetes, error) {
	dir, err := s.folder("kubernetes")
	if err != nil {
		return nil, err
	}
	etcd, err := s.etcd(dir)
	if err != nil {
		return nil, err
	}
	port := FreePort()
	k := &Kubernetes{URL: "https://127.0.0.1:" + port, CAFile: filepath.Join(dir, "apiserver.crt"), AdminToken: rand.Text()}
	if err := errors.Join(writeSigningKey(dir), os.WriteFile(filepath.Join(dir, "tokens"), []byte(k.AdminToken+",admin,admin,system:masters\n"), 0o600)); err != nil {
		return nil, err
	}
	k.Process = &Process{program: "kube-apiserver", quit: syscall.SIGKILL, ready: k.ready, args: []string{
		"--etcd-servers=" + etcd, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port=" + port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24", "--cert-dir=" + dir,
		"--authorization-mode=RBAC", "--token-auth-file=tokens", "--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file=signing.key", "--service-account-signing-key-file=signing.key",
	}}
	return k, s.start(k.Process, dir)
}

func (s *Servers) etcd(dir string) (url string, err error) {
	url, peer := "http://127.0.0.1:"+FreePort(), "http://127.0.0.1:"+FreePort()
	return url, s.start(&Process{
		program: "etcd", quit: syscall.SIGKILL, ready: answers(&http.Client{Transport: &http.Transport{}}, url+"/health"),
		args: []string{
			"--data-dir=etcd", "--listen-client-urls=" + url, "--advertise-client-urls=" + url,
			"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		},
	}, dir)
}

func writeSigningKey(dir string) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	block := &pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}
	return os.WriteFile(filepath.Join(dir, "signing.key"), pem.EncodeToMemory(block), 0o600)
}

func (k *Kubernetes) ready(ctx context.Context) error {
	certificate, err := os.ReadFile(k.CAFile)
	if err != nil {
		return err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}
	return answers(&http.Client{Transport: transport}, k.URL+"/readyz")(ctx)
}
