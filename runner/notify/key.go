package notify

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"chassis/domain"
	"chassis/storage"
)

const (
	// KeyVariable holds the installation's secret key. Without it, the key is the file keyFile in the data folder.
	KeyVariable = "CHASSIS_SECRET_KEY"
	keyFile     = "secret.key"
	shortestKey = 32
)

// key is the installation's secret key. It is never in the database.
type key []byte

// key reads the secret key, and makes one if there is none.
func (n *Notifier) key() (key, error) {
	text, source := n.options.SecretKey, KeyVariable
	if text == "" {
		source = filepath.Join(n.options.Home, keyFile)
		content, err := os.ReadFile(source)
		if errors.Is(err, fs.ErrNotExist) {
			content, err = createKey(source)
		}
		if err != nil {
			return nil, domain.Refuse(domain.Unavailable, "The secret key cannot be read: %v.", err).Then("Repair the file, or set %s.", KeyVariable)
		}
		text = string(content)
	}
	if text = strings.TrimSpace(text); len(text) < shortestKey {
		return nil, domain.Refuse(domain.Invalid, "The secret key in %s is shorter than %d characters.", source, shortestKey).
			Then("Restore it, or make one with `openssl rand -base64 32`.")
	}
	return key(text), nil
}

// StoredKey returns the text of the data folder's key file, to be redacted. It is empty while there is none.
func StoredKey(home string) string {
	content, _ := os.ReadFile(filepath.Join(home, keyFile)) // What Chassis cannot read, its workers cannot print.
	return string(content)
}

// createKey links a finished file into place, so that of several processes all get the same key, whole.
func createKey(path string) ([]byte, error) {
	draft, err := os.CreateTemp(filepath.Dir(path), keyFile+".*")
	if err != nil {
		return nil, err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(rand.Text() + rand.Text() + "\n")
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return nil, err
	}
	if err := os.Link(draft.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return os.ReadFile(path)
}

// derive returns 32 bytes that serve one purpose and say nothing about any other.
func (k key) derive(purpose string) []byte {
	derived, _ := hkdf.Key(sha256.New, k, nil, "chassis "+purpose, 32) // It fails only for a far greater length.
	return derived
}

func (k key) id() string { return hex.EncodeToString(k.derive("key id")[:8]) }

// target is everything secret about a channel.
type target struct {
	URL string `json:"url"`
	// Secret signs a webhook's requests.
	Secret string   `json:"secret,omitempty"`
	Keys   PushKeys `json:"keys,omitzero"`
}

func (k key) cipher() (cipher.AEAD, error) {
	block, err := aes.NewCipher(k.derive("channels"))
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

// seal encrypts a target, which then opens only as that channel's.
func (k key) seal(channel string, t target) (storage.Sealed, error) {
	aead, err := k.cipher()
	if err != nil {
		return storage.Sealed{}, err
	}
	plain, err := json.Marshal(t)
	return storage.Sealed{
		Content: aead.Seal(nil, nil, plain, []byte(channel)), KeyID: k.id(), Fingerprint: hex.EncodeToString(k.derive("address " + t.URL)),
	}, err
}

func (k key) open(channel string, sealed []byte) (t target, err error) {
	aead, err := k.cipher()
	if err != nil {
		return t, err
	}
	plain, err := aead.Open(nil, nil, sealed, []byte(channel))
	if err != nil {
		return t, err
	}
	return t, json.Unmarshal(plain, &t)
}

// vapid returns the key pair by which push services know this installation. Being derived, it is the same on every node.
func (k key) vapid() (public, private string, err error) {
	pair, err := ecdh.P256().NewPrivateKey(k.derive("vapid"))
	if err != nil {
		return "", "", err
	}
	encode := base64.RawURLEncoding.EncodeToString
	return encode(pair.PublicKey().Bytes()), encode(pair.Bytes()), nil
}
