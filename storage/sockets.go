package storage

import (
	"path/filepath"

	"github.com/jackc/pgx/v5/pgconn"
)

// Sockets returns the Unix socket through which a database is reached, if it is
// reached through one, so that a sandbox can hide it.
func Sockets(url string) []string {
	config, err := pgconn.ParseConfig(url)
	if err != nil || !filepath.IsAbs(config.Host) {
		return nil
	}
	_, socket := pgconn.NetworkAddress(config.Host, config.Port)
	return []string{socket}
}
