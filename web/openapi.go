package web

import (
	_ "embed" // for the description
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/goccy/go-yaml"
	"github.com/labstack/echo/v4"

	"chassis/domain"
	"chassis/domain/document"
)

//go:embed openapi.yaml
var descriptionYAML []byte

var descriptionJSON = sync.OnceValues(func() ([]byte, error) { return yaml.YAMLToJSON(descriptionYAML) })

// GET /api/v1/openapi.json
func readDescription(c echo.Context) error {
	description, err := descriptionJSON()
	if err != nil {
		return err
	}
	return c.JSONBlob(http.StatusOK, description)
}

// bodiless refuses the members of a body that its route has no use for.
func bodiless(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := readJSON(c, &struct{}{}); err != nil {
			return err
		}
		return next(c)
	}
}

// taking refuses any other parameter of the query, so that a mistyped filter does not select everything.
func taking(next echo.HandlerFunc, names ...string) echo.HandlerFunc {
	return func(c echo.Context) error {
		for _, name := range slices.Sorted(maps.Keys(c.QueryParams())) {
			if !slices.Contains(names, name) {
				return domain.Refuse(domain.Invalid, "This address takes no parameter %s.", document.Quote(name)).Then("%s", document.Suggest(name, names))
			}
		}
		return next(c)
	}
}
