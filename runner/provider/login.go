package provider

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

const maxLogin = 256 << 10

// The fields of the CLIs' login files that change when a token is refreshed.
var (
	tokenFields = []string{"accessToken", "refreshToken", "access_token", "refresh_token", "id_token", "access", "refresh"}
	timeFields  = []string{"expiresAt", "refreshTokenExpiresAt", "last_refresh", "expiry_date", "expires"}
)

// credential is what a CLI will sign in with. It may be empty.
type credential struct {
	// key is the name of the variable that holds it.
	key string
	// login is the content of the login file at path.
	login document
	path  string
}

// document is a JSON object that belongs to a CLI.
type document = map[string]any

func (c *cli) credential(environ []string) credential {
	var found credential
	if at := slices.IndexFunc(c.keys, func(name string) bool { return getenv(environ, name) != "" }); at >= 0 {
		found.key = c.keys[at]
	}
	if found.key == "" || c.manyServices {
		found.path = c.userLogin(environ)
		found.login = userDocument(found.path)
	}
	return found
}

// userFile returns the path of a file in the folder that variable names, or else
// in the given folder of the user's home. With neither, it is empty.
func userFile(environ []string, variable, inHome, name string) string {
	if folder := getenv(environ, variable); filepath.IsAbs(folder) {
		return filepath.Join(folder, name)
	}
	if home := getenv(environ, "HOME"); filepath.IsAbs(home) {
		return filepath.Join(home, inHome, name)
	}
	return ""
}

func userDocument(path string) document {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	return decodeDocument(data)
}

func decodeDocument(data []byte) document {
	var doc document
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&doc) != nil || len(doc) == 0 {
		return nil
	}
	return doc
}

// encode writes a value that is known to have a JSON form.
func encode(value any) []byte {
	data, _ := json.Marshal(value)
	return data
}

func loginTokens(login document) []string {
	var tokens []string
	for _, name := range slices.Sorted(maps.Keys(login)) {
		switch value := login[name].(type) {
		case document:
			tokens = append(tokens, loginTokens(value)...)
		case string:
			if slices.Contains(tokenFields, name) || name == "key" || name == "OPENAI_API_KEY" {
				tokens = append(tokens, value)
			}
		}
	}
	return tokens
}

// loan is a copy of the user's login in a worker's private folder. A refresh may
// use up the old token, so the copy and the original are kept in step.
type loan struct {
	original string
	folder   *os.Root
	name     string
	// lent is what the copy held when it was last written.
	lent document
}

// loans keeps this process's dispatches from writing a login at the same time.
var loans sync.Mutex

// sync carries tokens that this worker's CLI refreshed to the original, and
// whatever changed in the original to the copy.
func (l *loan) sync() error {
	loans.Lock()
	defer loans.Unlock()
	original := userDocument(l.original)
	if original == nil {
		return nil
	}
	if data, err := readSmall(l.folder, l.name, maxLogin); err == nil && renew(original, l.lent, decodeDocument(data)) {
		if err := replaceUserFile(l.original, encode(original)); err != nil {
			return err
		}
	}
	if bytes.Equal(encode(original), encode(l.lent)) {
		return nil
	}
	if err := replace(l.folder, l.name, encode(original)); err != nil {
		return err
	}
	l.lent = original
	return nil
}

// renew gives original the tokens that changed between lent and current, and
// reports whether there were any. The worker can write current, so no other
// field is taken, and none is added or removed. An original that has moved on
// since the loan is the newer one.
func renew(original, lent, current document) bool {
	changed := false
	for name, value := range original {
		if inner, ok := value.(document); ok {
			innerLent, _ := lent[name].(document)
			innerCurrent, _ := current[name].(document)
			changed = renew(inner, innerLent, innerCurrent) || changed
			continue
		}
		renewable := slices.Contains(tokenFields, name) || slices.Contains(timeFields, name)
		if renewable && sameKind(value, current[name]) && value == lent[name] && value != current[name] {
			original[name], changed = current[name], true
		}
	}
	return changed
}

// sameKind reports whether both are numbers or both are text. A CLI that blanks
// a token has not refreshed it.
func sameKind(old, fresh any) bool {
	switch fresh := fresh.(type) {
	case string:
		_, ok := old.(string)
		return ok && fresh != ""
	case json.Number:
		_, ok := old.(json.Number)
		return ok && fresh != "0"
	}
	return false
}

func replaceUserFile(path string, data []byte) error {
	path = realPath(path)
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer folder.Close()
	return replace(folder, filepath.Base(path), data)
}
