package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/expr"
)

// param returns a part of the path. Echo leaves it escaped when the path has an unusual escape.
func param(c echo.Context, name string) string {
	if plain, err := url.PathUnescape(c.Param(name)); err == nil && c.Request().URL.RawPath != "" {
		return plain
	}
	return c.Param(name)
}

// field returns a field of the posted form, and never one of the query.
func field(c echo.Context, name string) string { return c.Request().PostForm.Get(name) }

// typedText is field for a text area, whose line ends browsers send as CRLF.
func typedText(c echo.Context, name string) string {
	return strings.ReplaceAll(field(c, name), "\r\n", "\n")
}

// count reads a whole number from the query. An absent one is zero.
func count(c echo.Context, name string) (int64, error) {
	text := c.QueryParam(name)
	if text == "" {
		return 0, nil
	}
	n, err := strconv.ParseUint(text, 10, 62)
	if err != nil {
		return 0, domain.Refuse(domain.Invalid, "%s cannot be %q.", name, domain.Clip(text, 40)).Then("Give a whole number, 0 or more.")
	}
	return int64(n), nil
}

// oneOf reads a word from the query. An absent one is empty.
func oneOf[S ~string](c echo.Context, name string, allowed ...S) (S, error) {
	given := S(c.QueryParam(name))
	var names []string
	for _, word := range allowed {
		if given == word || given == "" {
			return given, nil
		}
		names = append(names, string(word))
	}
	return "", domain.Refuse(domain.Invalid, "%s cannot be %q.", name, domain.Clip(string(given), 40)).Then("Use one of: %s.", strings.Join(names, ", "))
}

// readJSON reads a body that is one object with no unknown member, or is empty.
func readJSON(c echo.Context, into any) error {
	body, err := io.ReadAll(c.Request().Body)
	if err != nil {
		return unreadableBody(err)
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return nil
	}
	// This pass refuses what encoding/json lets by: repeated keys, deep nesting and trailing text.
	value, err := expr.DecodeJSON(body)
	if _, isObject := value.(map[string]any); err == nil && !isObject {
		err = errors.New("it is not a JSON object")
	}
	if err != nil {
		return unreadableBody(err)
	}
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = errors.New(mismatch.Field + " cannot be a JSON " + mismatch.Value)
	}
	if err != nil {
		return unreadableBody(err)
	}
	return nil
}

func unreadableBody(err error) error {
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return domain.Refuse(domain.TooLarge, "The request's body is larger than %d KiB.", tooLarge.Limit>>10).Then("Send less.")
	}
	return domain.Refuse(domain.Invalid, "The request's body cannot be used: %s.", domain.Clip(strings.TrimPrefix(err.Error(), "json: "), 200)).
		Then("docs/api.md describes each request.")
}

// localPath returns next if no browser could read it as another site, and "/" otherwise.
func localPath(next string) string {
	foreign := func(r rune) bool { return r == '\\' || r > unicode.MaxASCII || r <= ' ' || unicode.IsControl(r) }
	if !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.ContainsFunc(next, foreign) {
		return "/"
	}
	return next
}

func nextQuery(next string) string {
	if localPath(next) == "/" {
		return ""
	}
	return "?next=" + url.QueryEscape(next)
}
