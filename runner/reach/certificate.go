package reach

import (
	"crypto/tls"
	"sync/atomic"
	"time"

	"chassis/domain"
)

// Certificate is a certificate and its key in PEM files, which a renewal may replace at any time.
type Certificate struct {
	certFile, keyFile string
	latest            atomic.Pointer[tls.Certificate]
}

// LoadCertificate returns nil when neither file is named, and refuses a pair that no browser would accept.
func LoadCertificate(certFile, keyFile string) (*Certificate, error) {
	switch {
	case certFile == "" && keyFile == "":
		return nil, nil
	case certFile == "" || keyFile == "":
		return nil, domain.Refuse(domain.Invalid, "HTTPS needs both a certificate and its key.").
			Then("Give --tls-cert and --tls-key, or set CHASSIS_TLS_CERT and CHASSIS_TLS_KEY.")
	}
	c := &Certificate{certFile: certFile, keyFile: keyFile}
	if err := c.Reload(); err != nil {
		return nil, err
	}
	return c, nil
}

// Reload reads the files again. If they are unusable, as in the middle of a renewal, the last good pair stays.
func (c *Certificate) Reload() error {
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return domain.Refuse(domain.Invalid, "The certificate %s and the key %s cannot be used: %v.", c.certFile, c.keyFile, err).
			Then("Name two PEM files: the certificate followed by its chain, and its private key without a passphrase.")
	}
	if ends := pair.Leaf.NotAfter; time.Now().After(ends) {
		return domain.Refuse(domain.Invalid, "The certificate %s expired on %s.", c.certFile, ends.Format(time.DateOnly)).Then("Renew it.")
	}
	c.latest.Store(&pair)
	return nil
}

// Current is the pair that was read last.
func (c *Certificate) Current() *tls.Certificate { return c.latest.Load() }

// Config serves whichever pair is current.
func (c *Certificate) Config() *tls.Config {
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.Current(), nil }}
}
