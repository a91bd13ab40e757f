package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"

	"chassis/domain"
)

// What a cluster's folder holds.
const (
	dataFolder   = "data"
	socketFolder = "socket"
	passwordFile = "password"
	logFile      = "server.log"
	membersLock  = "members.lock"
	keeperLock   = "keeper.lock"
)

const (
	superuser  = "chassis"
	port       = "5432"
	socketName = ".s.PGSQL." + port
	// maxSocketPath is macOS's limit. Linux allows four bytes more.
	maxSocketPath = 103
)

// plainPath matches the paths that every client takes as one host.
var plainPath = regexp.MustCompile(`^[A-Za-z0-9/._-]+$`)

// Folder returns where a home's cluster lives. The data, the password and the
// socket are all inside it, so a sandbox that hides it hides the database.
func Folder(home string) string { return filepath.Join(home, "postgres") }

// folder is the absolute path of a cluster's folder.
type folder string

func (f folder) path(names ...string) string {
	return filepath.Join(append([]string{string(f)}, names...)...)
}

func (f folder) home() string { return filepath.Dir(string(f)) }

func ownerOf(info fs.FileInfo) (uid, gid uint32) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Uid, stat.Gid
}

func isOurs(info fs.FileInfo) bool {
	uid, _ := ownerOf(info)
	return int(uid) == os.Geteuid()
}

// prepareFolder makes the folder with its locks and password. Any number of processes may do so at once.
func prepareFolder(home string) (folder, error) {
	unusable := func(err error) (folder, error) {
		return "", domain.Refuse(domain.Unavailable, "Cannot keep the database in %s: %v.", home, err).
			Then("Set CHASSIS_HOME to a folder that you can write, or CHASSIS_DATABASE_URL to a PostgreSQL server.")
	}
	path, err := filepath.Abs(Folder(home))
	if err == nil {
		err = os.MkdirAll(path, 0o700)
	}
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return unusable(err)
	}
	info, err := os.Stat(path)
	if err != nil {
		return unusable(err)
	}
	if uid, _ := ownerOf(info); !isOurs(info) {
		return "", domain.Refuse(domain.Forbidden, "The database in %s belongs to the user with id %d.", path, uid).
			Then("Run Chassis as that user, or set CHASSIS_HOME to another folder.")
	}
	f := folder(path)
	for _, name := range []string{membersLock, keeperLock} {
		if err := os.WriteFile(f.path(name), nil, 0o600); err != nil {
			return unusable(err)
		}
	}
	// The password is made before the data, so data seen first and no password after it is a loss.
	_, noData := os.Stat(f.path(dataFolder))
	if _, err := os.Stat(f.path(passwordFile)); err == nil {
		return f, nil
	}
	if noData == nil {
		return "", domain.Refuse(domain.Broken, "The database in %s has lost its file %q.", f, passwordFile).
			Then("Restore that file from a backup. The data has not been changed.")
	}
	if err := f.makePassword(); err != nil {
		return unusable(err)
	}
	return f, nil
}

// makePassword links a finished file into place, so the first writer wins and nobody reads half of it.
func (f folder) makePassword() error {
	draft, err := os.CreateTemp(string(f), passwordFile+"-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.WriteString(rand.Text())
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), f.path(passwordFile)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (f folder) password() (string, error) {
	password, err := os.ReadFile(f.path(passwordFile))
	return strings.TrimSpace(string(password)), err
}

// alias is the short name of the socket's folder. The password goes into it so that nobody else can predict it.
func (f folder) alias(password string) string {
	return "/tmp/chassis-" + domain.DigestOf([]byte(string(f)+password)).Short()
}

// removeAlias is for a caller that has made sure that there are no members.
func (f folder) removeAlias() {
	if password, err := f.password(); err == nil {
		os.Remove(f.alias(password))
	}
}

// url returns the server's address. When the socket's own path will not do as
// one, it goes through a symlink in /tmp, which grants no access by itself.
func (f folder) url() (string, error) {
	password, err := f.password()
	if err != nil {
		return "", fmt.Errorf("read the database's password: %w", err)
	}
	host := f.path(socketFolder)
	if len(f.path(socketFolder, socketName)) > maxSocketPath || !plainPath.MatchString(host) {
		alias := f.alias(password)
		if err := ensureLink(alias, host); err != nil {
			return "", domain.Refuse(domain.Unavailable, "The database's socket needs a shorter path, and making one failed: %v.", err).
				Then("Remove %s if it exists, or set CHASSIS_HOME to a short path.", alias)
		}
		host = alias
	}
	address := url.URL{
		Scheme: "postgres", User: url.UserPassword(superuser, password), Path: "/postgres",
		RawQuery: url.Values{"host": {host}, "port": {port}, "sslmode": {"disable"}}.Encode(),
	}
	return address.String(), nil
}

func ensureLink(link, target string) error {
	err := os.Symlink(target, link)
	if !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, statErr := os.Lstat(link)
	if existing, _ := os.Readlink(link); statErr == nil && isOurs(info) && existing == target {
		return nil
	}
	return err
}

// didNotStart quotes the end of the log, where the keeper and the server say why.
func (f folder) didNotStart() error {
	log, _ := os.ReadFile(f.path(logFile)) // Without a log, the refusal still names the folder.
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	tail := strings.Join(lines[max(0, len(lines)-4):], "\n")
	return domain.Refuse(domain.Unavailable, "The database in %s did not start:\n%s\n", f, domain.Clip(domain.Printable(tail), 2000)).
		Then("Put that right, or set CHASSIS_DATABASE_URL to a PostgreSQL server. The whole log is %s.", f.path(logFile))
}
