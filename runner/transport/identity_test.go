package transport_test

import (
	"testing"

	"chassis/runner/transport"
)

func TestTheFormsOfOneRemoteShareAnIdentity(t *testing.T) {
	for _, address := range []string{
		"git@Example.com:acme/shop.git", "ssh://git@example.com:22/acme/shop", "https://user:token@example.com/acme/shop.git/", "example.com/acme/shop",
	} {
		if got := transport.Identity(address); got != "example.com/acme/shop" {
			t.Errorf("%s gives %s", address, got)
		}
	}
}
