package reach

import (
	"strings"
	"testing"
)

func TestWhatAPhoneCanDoAtAnAddress(t *testing.T) {
	for _, tc := range []struct {
		address   Address
		passkeys  bool
		shortfall string
	}{
		{"https://chassis.example.com", true, ""},
		{"https://localhost.example.com:8443", true, ""},
		{"http://localhost:7420", true, "loopback"},
		{"https://Chassis.LOCALHOST", true, "loopback"},
		{"http://127.0.0.1:7420", false, "loopback"},
		{"https://127.8.0.1", false, "loopback"},
		{"http://[::1]:7420", false, "loopback"},
		{"http://0.0.0.0:7420", false, "loopback"},
		{"http://laptop.example.com:7420", false, "plain HTTP"},
		{"http://192.0.2.1:7420", false, "plain HTTP"},
		{"https://192.0.2.1", false, "an IP address"},
		{"https://[2001:db8::1]", false, "an IP address"},
	} {
		if got := tc.address.TakesPasskeys(); got != tc.passkeys {
			t.Errorf("%s takes passkeys: %t", tc.address, got)
		}
		if got := tc.address.Shortfall(); (got == nil) != (tc.shortfall == "") || got != nil && !strings.Contains(got.Reason, tc.shortfall) {
			t.Errorf("%s has the shortfall %v, want %q", tc.address, got, tc.shortfall)
		}
	}
}
