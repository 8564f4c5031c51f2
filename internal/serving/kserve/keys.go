package kserve

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// keysSecret names the Secret with an entry for each engine. It is one Secret, made by the operator,
// so that the server's right to secrets can be limited to that name.
func (r *Runtime) keysSecret() string { return r.cfg.Installation + "-engine-keys" }

// key is derived, so that every replica knows it without asking. One engine's key opens no other.
func (r *Runtime) key(name string) string {
	mac := hmac.New(sha256.New, []byte(r.cfg.SecretKey))
	mac.Write([]byte("tiltyard engine key: " + name))
	return hex.EncodeToString(mac.Sum(nil))
}

// keyID changes with the secret key. Owners read it, so it is too short to confirm a guess of that key.
func (r *Runtime) keyID() string { return r.key("")[:4] }

// patchKeys sets the given entries, removes those that are nil, and returns all that there then are.
func (r *Runtime) patchKeys(ctx context.Context, changes map[string][]byte) (map[string][]byte, error) {
	type secret struct {
		Data map[string][]byte `json:"data,omitempty"`
	}
	patch, err := json.Marshal(secret{changes})
	if err != nil {
		return nil, err
	}
	patched, err := r.secrets.Patch(ctx, r.keysSecret(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: manager})
	if err != nil {
		return nil, err
	}
	var stored secret
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(patched.Object, &stored)
	return stored.Data, err
}
