package storage

import (
	"context"
	"regexp"
	"time"

	"github.com/jackc/pgx/v5"

	"chassis/domain"
)

var repositoryName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,99}$`)

// Repository is one on which runs may be started through the API.
type Repository struct {
	Name string `json:"name"`
	// Location is a folder or a remote's URL.
	Location  string    `json:"location"`
	CreatedAt time.Time `json:"created_at"`
}

func noSuchRepository(name string) error {
	return domain.Refuse(domain.NotFound, "No repository is registered as %q.", domain.Clip(name, 100)).
		Then("Check the name, or have an admin register it.")
}

// AddRepository registers a repository. Registering it again at the same location does nothing.
func (db *DB) AddRepository(ctx context.Context, name, location string) error {
	if !repositoryName.MatchString(name) {
		return domain.Refuse(domain.Invalid, "%q cannot name a repository.", domain.Clip(name, 100)).
			Then("Use up to 100 letters, digits, dots, dashes and underscores, starting with a letter or digit.")
	}
	if location == "" || domain.OneLine(location) != location {
		return domain.Refuse(domain.Invalid, "The location of repository %s is empty or not plain text.", name).
			Then("Give its folder or URL.")
	}
	taken := domain.Refuse(domain.Conflict, "Another repository is registered as %s.", name).
		Then("Choose another name, or remove that one first.")
	return db.change(ctx, "register the repository", taken, `
		INSERT INTO repositories (name, location) VALUES ($1, $2)
		ON CONFLICT (name) DO UPDATE SET location = $2 WHERE repositories.location = $2`, name, location)
}

// Repositories returns the registered repositories, by name.
func (db *DB) Repositories(ctx context.Context) ([]Repository, error) {
	return list(ctx, db, "list the repositories", pgx.RowToStructByPos[Repository],
		`SELECT name, location, created_at FROM repositories ORDER BY name`)
}

// Repository returns a registered repository, or a NotFound refusal.
func (db *DB) Repository(ctx context.Context, name string) (Repository, error) {
	repository, found, err := find(ctx, db, "read the repository", pgx.RowToStructByPos[Repository],
		`SELECT name, location, created_at FROM repositories WHERE name = $1`, name)
	if err == nil && !found {
		err = noSuchRepository(name)
	}
	return repository, err
}

// RemoveRepository ends a registration. The repository's runs stay.
func (db *DB) RemoveRepository(ctx context.Context, name string) error {
	scheduled, found, err := find(ctx, db, "remove the repository", pgx.RowTo[string], `SELECT name FROM schedules WHERE repository = $1 ORDER BY name LIMIT 1`, name)
	if err != nil {
		return err
	} else if found {
		return domain.Refuse(domain.Conflict, "The schedule %s starts runs on %s.", scheduled, name).Then("Remove the repository's schedules first.")
	}
	return db.change(ctx, "remove the repository", noSuchRepository(name), `DELETE FROM repositories WHERE name = $1`, name)
}
