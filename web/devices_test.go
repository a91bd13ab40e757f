package web

import (
	"time"

	"chassis/static"
	"chassis/views"
)

var _ = notPages(static.ManifestPath, static.ServiceWorkerPath)

var _ = addPages(
	pageCase{name: "offline", route: static.OfflinePath},
	pageCase{name: "pair", route: "/pair/:token", when: signedOut, path: func(s *site) string {
		token, err := s.db.CreateSignInLink(s.t.Context(), "lead", time.Hour)
		ok(s.t, err)
		return PairPath(token)
	}},
	pageCase{name: "devices-paired", route: views.DevicesPath, path: fixedPath(views.DevicesPath + "?done=paired")},
)
