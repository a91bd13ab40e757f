package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"chassis/runner/reach"
	"chassis/web/browsertest"
)

const day = 24 * time.Hour

// writeCertificate writes a self-signed certificate and its key into a folder.
func writeCertificate(t *testing.T, dir, name string, life time.Duration) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{name}, NotBefore: time.Now().Add(-2 * day), NotAfter: time.Now().Add(life)}
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certFile, keyFile = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem")
	must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert}), 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), 0o600))
	return certFile, keyFile
}

func TestAPhonePairsFromTheTerminalOverHTTPS(t *testing.T) {
	t.Parallel()
	_, term := newSample(t)
	cert, key := writeCertificate(t, t.TempDir(), "localhost", 5*day)
	term.addUser("lead", "approver")
	server := term.start("serve", "--tls-cert", cert, "--tls-key", key)
	address := server.await(`serving at (https://localhost:\d+)\n`)
	server.await("which is loopback")
	owner := term.start("run", "ask", "--id", "run")
	question := owner.await(`Open (` + address + `/e/\S+)\n`)

	pairing := term.start("pair", "lead")
	pairing.await("█▀")
	phone := browsertest.Launch(t, 390, 844)
	phone.Open(pairing.await(`^  (` + address + `/pair/\w+)\n`))
	phone.Follow(`button[type="submit"]`)
	phone.Open(question)
	phone.WaitLive()
	phone.Click(`[value="ship"]`)
	owner.wait(0)

	doctor := term.start("doctor", "--tls-cert", cert, "--tls-key", key)
	doctor.await(`^warning +certificate: The certificate expires on`)
	doctor.await(`^warning +server: This machine does not trust the certificate`)
	if runtime.GOOS == "linux" { // Elsewhere the system alone says whom to trust.
		term.with("SSL_CERT_FILE=" + cert).start("doctor").await(`^ok +server: Chassis answers at ` + address)
	}
	other, otherKey := writeCertificate(t, t.TempDir(), "other.test", 90*day)
	term.with("CHASSIS_TLS_CERT="+other, "CHASSIS_TLS_KEY="+otherKey).start("doctor").await(`^warning +certificate: .*not for localhost`)
}

func TestTheDoctorTellsChassisFromAProxyWithNothingBehindIt(t *testing.T) {
	t.Parallel()
	_, term := newSample(t)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer proxy.Close()
	term.with("CHASSIS_PUBLIC_URL=" + proxy.URL).start("doctor").await(`^warning +server: .*status 502`)
}

func TestServeRefusesUnusableCertificates(t *testing.T) {
	t.Parallel()
	term := newTerminal(t, t.TempDir())
	cert, key := writeCertificate(t, t.TempDir(), "localhost", day)
	expired, expiredKey := writeCertificate(t, t.TempDir(), "localhost", -day)
	for want, settings := range map[string][]string{
		"needs both":             {"CHASSIS_TLS_CERT=" + cert},
		"does not match":         {"CHASSIS_TLS_CERT=" + cert, "CHASSIS_TLS_KEY=" + expiredKey},
		"expired on":             {"CHASSIS_TLS_CERT=" + expired, "CHASSIS_TLS_KEY=" + expiredKey},
		"Begin it with https://": {"CHASSIS_TLS_CERT=" + cert, "CHASSIS_TLS_KEY=" + key, "CHASSIS_PUBLIC_URL=http://localhost"},
	} {
		server := term.with(settings...).start("serve")
		server.wait(2)
		server.await(want)
	}
}

func TestARenewedCertificateIsServedAndAHalfWrittenOneIsNot(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	c, err := reach.LoadCertificate(writeCertificate(t, dir, "old.test", day))
	must(t, err)
	config := c.Config()
	served := func() []string {
		pair, err := config.GetCertificate(&tls.ClientHelloInfo{})
		must(t, err)
		return pair.Leaf.DNSNames
	}
	must(t, os.Truncate(filepath.Join(dir, "key.pem"), 10))
	equal(t, "a refusal", c.Reload() != nil, true)
	equal(t, "the names", served(), []string{"old.test"})
	writeCertificate(t, dir, "new.test", day)
	must(t, c.Reload())
	equal(t, "the names", served(), []string{"new.test"})
}
