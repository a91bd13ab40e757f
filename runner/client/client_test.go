package client_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"chassis/domain"
	"chassis/domain/runlog"
	"chassis/runner/client"
)

// New sends nothing, so none of these addresses is contacted.
func TestATokenTravelsInTheClearOnlyOnLoopback(t *testing.T) {
	for server, accepted := range map[string]bool{
		"https://chassis.example.com/": true, "http://localhost:7420": true, "http://127.0.0.1:7420": true, "http://[::1]:7420": true,
		"http://chassis.example.com": false, "http://192.0.2.1": false, "http://localhost.example.com": false, "http://127.0.0.1@example.com": false,
		"chassis.example.com": false, "https://dana:secret@chassis.example.com": false, "https://chassis.example.com/api": false,
	} {
		if _, err := client.New(server, "token"); (err == nil) != accepted || err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want accepted %v", server, err, accepted)
		}
	}
}

func TestATokenFollowsNoRedirect(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/elsewhere":
			t.Error("the redirect was followed")
		case "/api/v1/runs/r":
			_, _ = w.Write([]byte(`{"status": "running"}`))
		default:
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	}))
	defer server.Close()
	c, err := client.New(server.URL, "token")
	if err != nil {
		t.Fatal(err)
	}
	_, pausing := c.Pause(t.Context(), "r", "")
	for _, err := range []error{pausing, c.Follow(t.Context(), "r", 0, func(runlog.Sealed) error { return nil })} {
		if !domain.IsRefusal(err, domain.Invalid) || !strings.Contains(err.Error(), "follows no redirect") {
			t.Errorf("got %v, want the redirect refused", err)
		}
	}
}
