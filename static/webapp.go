package static

import (
	_ "embed" // for the assets
	"fmt"

	"chassis/domain"
)

// The paths that an installed app depends on, which therefore never change.
const (
	ManifestPath      = "/manifest.webmanifest"
	ServiceWorkerPath = "/service-worker.js"
	OfflinePath       = "/offline"
)

var (
	//go:embed device.js
	device []byte
	//go:embed service-worker.js
	serviceWorker string
	//go:embed icon-192.png
	smallIcon []byte
	//go:embed icon-512.png
	largeIcon []byte
)

// The assets that only some pages, or only an installation, ask for. The icons are
// icon.svg on a full square, with room for a home screen to cut any shape from it.
var (
	DeviceScript = named("device.js", "text/javascript; charset=utf-8", device)
	SmallAppIcon = named("icon-192.png", "image/png", smallIcon)
	LargeAppIcon = named("icon-512.png", "image/png", largeIcon)
)

// OnDemand lists those assets.
func OnDemand() []Asset { return []Asset{DeviceScript, SmallAppIcon, LargeAppIcon} }

// Manifest describes the installable app.
func Manifest() []byte {
	return fmt.Appendf(nil, `{
  "id": "/", "start_url": "/", "scope": "/", "display": "standalone",
  "name": "Chassis", "short_name": "Chassis", "description": "Follow runs, and answer their questions.",
  "background_color": "#f9f9fb", "theme_color": "#ffffff",
  "icons": [
    {"src": %q, "sizes": "192x192", "type": "image/png"},
    {"src": %q, "sizes": "512x512", "type": "image/png"},
    {"src": %[2]q, "sizes": "512x512", "type": "image/png", "purpose": "maskable"}
  ]
}
`, SmallAppIcon.Path, LargeAppIcon.Path)
}

// ServiceWorker is the worker's script. It changes with the offline page, so that browsers then fetch that again.
func ServiceWorker(offlinePage []byte) []byte {
	return fmt.Appendf(nil, "const BUILD = { cache: %q, offline: %q, assets: [%q, %q, %q], icon: %q };\n%s",
		"chassis-"+domain.DigestOf(offlinePage).Short(), OfflinePath, Styles.Path, Script.Path, Icon.Path, SmallAppIcon.Path, serviceWorker)
}
