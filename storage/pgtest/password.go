package pgtest

import (
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// passwordRounds stands for the usual 4,096, which each of the tests' connections would compute.
const passwordRounds = 1

// cheapenPassword stores the user's password again, as a SCRAM secret of passwordRounds.
func cheapenPassword(ctx context.Context, address string) error {
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	salt := []byte("a blank cluster")
	salted, err := pbkdf2.Key(sha256.New, conn.Config().Password, salt, passwordRounds, sha256.Size)
	if err == nil {
		key := func(name string) []byte {
			mac := hmac.New(sha256.New, salted)
			mac.Write([]byte(name))
			return mac.Sum(nil)
		}
		stored, text := sha256.Sum256(key("Client Key")), base64.StdEncoding.EncodeToString
		_, err = conn.Exec(ctx, fmt.Sprintf("ALTER ROLE CURRENT_USER PASSWORD 'SCRAM-SHA-256$%d:%s$%s:%s'",
			passwordRounds, text(salt), text(stored[:]), text(key("Server Key"))))
	}
	return errors.Join(err, conn.Close(ctx))
}
