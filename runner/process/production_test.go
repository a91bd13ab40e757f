package process_test

import (
	"slices"
	"testing"

	"chassis/runner/process"
)

func TestProductionURLReachesNoCommandAndNoLog(t *testing.T) {
	const url, other = "postgres://reader@db.internal/shop", "host=eu.internal user=reader"
	environ := []string{
		"CHASSIS_PRODUCTION_URL=" + url, "CHASSIS_PRODUCTION_URL_EU=" + other, "CHASSIS_PRODUCTION_URL_OLD=/usr",
		"DATABASE_URL=" + url + "?sslmode=require", "PATH=/usr/bin",
	}
	if got := process.Environment(environ, "CHASSIS_PRODUCTION_URL", "CHASSIS_PRODUCTION_URL_EU", "DATABASE_URL"); !slices.Equal(got, []string{"PATH=/usr/bin"}) {
		t.Errorf("got %q", got)
	}
	if got := process.NewRedactor(process.Secrets(environ)...).Redact([]byte(url + ", " + other)); string(got) != "[redacted], [redacted]" {
		t.Errorf("got %q", got)
	}
}
