package storage

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/crypto/argon2"

	"chassis/domain"
)

const (
	minPassword = 8
	maxPassword = 1024
	keyLength   = 32
)

// hashing admits one password at a time, so that a flood of sign-ins costs time and not memory.
var hashing = make(chan struct{}, 1)

// passwordHash is an argon2id key with what it was derived from.
type passwordHash struct {
	memoryKiB, passes uint32
	salt, key         []byte
}

// blankHash has the current costs, a new salt and no key, so no password matches it.
func blankHash() passwordHash {
	return passwordHash{memoryKiB: 12 << 10, passes: 3, salt: randomBytes(16)}
}

func randomBytes(n int) []byte {
	random := make([]byte, n)
	rand.Read(random)
	return random
}

func (h passwordHash) derive(ctx context.Context, password string) ([]byte, error) {
	select {
	case hashing <- struct{}{}:
		defer func() { <-hashing }()
		return argon2.IDKey([]byte(password), h.salt, h.passes, h.memoryKiB, 1, keyLength), nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

const hashCosts = "m=%d,t=%d,p=1"

// hashPassword checks a new password and returns its hash as a PHC string.
func hashPassword(ctx context.Context, password string) (string, error) {
	if utf8.RuneCountInString(password) < minPassword {
		return "", domain.Refuse(domain.Invalid, "The password is too short.").Then("Use at least %d characters.", minPassword)
	}
	if len(password) > maxPassword {
		return "", domain.Refuse(domain.Invalid, "The password is too long.").Then("Use at most %d bytes.", maxPassword)
	}
	h := blankHash()
	key, err := h.derive(ctx, password)
	if err != nil {
		return "", err
	}
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=19$"+hashCosts+"$%s$%s", h.memoryKiB, h.passes, encode(h.salt), encode(key)), nil
}

// passwordMatches does the same work whether or not there is a stored hash.
func passwordMatches(ctx context.Context, stored, password string) (bool, error) {
	h := blankHash()
	if stored != "" {
		var err error
		if h, err = parseHash(stored); err != nil {
			return false, fmt.Errorf("read a stored password hash: %w", err)
		}
	}
	key, err := h.derive(ctx, password)
	return err == nil && subtle.ConstantTimeCompare(key, h.key) == 1, err
}

func parseHash(stored string) (h passwordHash, err error) {
	fields := strings.Split(stored, "$")
	if len(fields) != 6 || fields[1] != "argon2id" {
		return h, errors.New("it is not argon2id")
	}
	if _, err = fmt.Sscanf(fields[3], hashCosts, &h.memoryKiB, &h.passes); err != nil {
		return h, err
	}
	if h.salt, err = base64.RawStdEncoding.DecodeString(fields[4]); err != nil {
		return h, err
	}
	h.key, err = base64.RawStdEncoding.DecodeString(fields[5])
	return h, err
}
