// Package static holds the style sheet, the scripts, the icons and the web app manifest.
// Each asset is named after its content, so browsers may keep it for ever.
package static

import (
	_ "embed" // for the assets

	"chassis/domain"
)

// Prefix is the path under which the assets are served.
const Prefix = "/static/"

// Asset is one file that pages refer to.
type Asset struct {
	Path        string
	ContentType string
	Content     []byte
}

var (
	//go:embed app.css
	styles []byte
	//go:embed app.js
	script []byte
	//go:embed icon.svg
	icon []byte
)

// The assets.
var (
	Styles = named("app.css", "text/css; charset=utf-8", styles)
	Script = named("app.js", "text/javascript; charset=utf-8", script)
	Icon   = named("icon.svg", "image/svg+xml", icon)
)

// All lists the assets that every page loads.
func All() []Asset { return []Asset{Styles, Script, Icon} }

func named(name, contentType string, content []byte) Asset {
	return Asset{Path: Prefix + domain.DigestOf(content).Short() + "/" + name, ContentType: contentType, Content: content}
}
