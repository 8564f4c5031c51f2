package auth

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"

	"github.com/tiltyard/tiltyard/internal/fault"
)

// sealVersion is the first byte of a sealed secret. Version 1 is AES-256-GCM with a random nonce,
// under a key that HKDF-SHA-256 derives from the server's secret key.
const sealVersion = 1

// Vault encrypts the Hub tokens, endpoint keys and webhooks' secrets that the database keeps.
type Vault struct{ aead cipher.AEAD }

// NewVault returns a Vault for the server's secret key.
func NewVault(secretKey string) (*Vault, error) {
	key, err := hkdf.Key(sha256.New, []byte(secretKey), nil, "tiltyard secrets at rest", 32)
	if err != nil {
		return nil, err
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCMWithRandomNonce(block)
	return &Vault{aead: aead}, err
}

// Seal encrypts a secret. No secret gives nil.
func (v *Vault) Seal(secret string) []byte {
	if secret == "" {
		return nil
	}
	return v.aead.Seal([]byte{sealVersion}, nil, []byte(secret), nil)
}

// Open decrypts what Seal returned.
func (v *Vault) Open(sealed []byte) (string, error) {
	if len(sealed) == 0 {
		return "", nil
	}
	secret, err := v.aead.Open(nil, nil, sealed[1:], nil)
	if err != nil || sealed[0] != sealVersion {
		return "", fault.New(fault.InvalidState, "A stored token cannot be decrypted, since the server's secret key has changed.").
			WithHint("Give the token again, or ask the operator to restore the secret key.")
	}
	return string(secret), nil
}
