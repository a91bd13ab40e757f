package servicetest

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

var base64url = base64.RawURLEncoding

// device is the browser behind a push endpoint.
type device struct {
	key  *ecdh.PrivateKey
	auth []byte
}

func newDevice(t testing.TB) device {
	key, err := ecdh.P256().GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	return device{key: key, auth: []byte(rand.Text()[:16])}
}

// Subscription is the JSON of the device's PushSubscription.
func (s *Server) Subscription() string {
	return fmt.Sprintf(`{"endpoint": %q, "expirationTime": null, "keys": {"p256dh": %q, "auth": %q}}`,
		s.URL, base64url.EncodeToString(s.device.key.PublicKey().Bytes()), base64url.EncodeToString(s.device.auth))
}

var pushTopic = regexp.MustCompile(`^[\w-]{0,32}$`)

func readPush(s *Server, request *http.Request, body []byte) (Message, error) {
	r := &rules{}
	_, err := strconv.ParseUint(request.Header.Get("TTL"), 10, 31)
	r.need(err == nil, "TTL is missing")
	r.need(pushTopic.MatchString(request.Header.Get("Topic")), "the topic is not up to 32 URL-safe characters")
	r.need(request.Header.Get("Content-Encoding") == "aes128gcm" && len(body) <= 4096, "it is not up to 4,096 bytes of aes128gcm")
	s.checkVAPID(r, request.Header.Get("Authorization"))
	plain, err := s.device.decrypt(body)
	if err != nil {
		return Message{}, err
	}
	var got struct{ Title, Body, URL, Tag string }
	r.need(json.Unmarshal(plain, &got) == nil && got.Title != "" && got.Tag != "", "the payload is %q", plain)
	return Message{Text: got.Title + "\n" + got.Body, Link: got.URL, Body: plain}, r.err()
}

var vapidHeader = regexp.MustCompile(`^vapid t=(([\w-]+)\.([\w-]+))\.([\w-]{86}), ?k=([\w-]+)$`)

// checkVAPID follows RFC 8292.
func (s *Server) checkVAPID(r *rules, header string) {
	parts := vapidHeader.FindStringSubmatch(header)
	if r.need(parts != nil, "the authorization is %q", header); parts == nil {
		return
	}
	part := func(i int) []byte {
		decoded, _ := base64url.DecodeString(parts[i]) // What cannot be decoded fails the checks below.
		return decoded
	}
	r.need(parts[5] == s.secret, "the key is not the one that the device subscribed with")
	key, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), part(5))
	signed, signature := sha256.Sum256([]byte(parts[1])), part(4)
	r.need(err == nil && bytes.Contains(part(2), []byte(`"ES256"`)) &&
		ecdsa.Verify(key, signed[:], new(big.Int).SetBytes(signature[:32]), new(big.Int).SetBytes(signature[32:])), "the token's signature is wrong")
	var claims struct {
		Aud, Sub string
		Exp      int64
	}
	r.need(json.Unmarshal(part(3), &claims) == nil && claims.Aud == s.server.URL, "the audience is %q", claims.Aud)
	left := time.Until(time.Unix(claims.Exp, 0))
	r.need(left > 0 && left <= 24*time.Hour, "the token expires in %v", left)
	contact := strings.HasPrefix(claims.Sub, "mailto:") || strings.HasPrefix(claims.Sub, "https://")
	r.need(contact && !strings.Contains(claims.Sub, "localhost"), "the contact is %q", claims.Sub)
}

// decrypt follows RFC 8291, for a message of one record.
func (d device) decrypt(body []byte) ([]byte, error) {
	const saltEnd, keyStart, keyEnd = 16, 21, 86
	if len(body) < keyEnd || body[keyStart-1] != keyEnd-keyStart {
		return nil, errors.New("the header is not that of aes128gcm")
	}
	sender, err := ecdh.P256().NewPublicKey(body[keyStart:keyEnd])
	if err != nil {
		return nil, err
	}
	var errs [5]error
	var shared, material, key, nonce []byte
	var block cipher.Block
	shared, errs[0] = d.key.ECDH(sender)
	material, errs[1] = hkdf.Key(sha256.New, shared, d.auth, "WebPush: info\x00"+string(d.key.PublicKey().Bytes())+string(sender.Bytes()), 32)
	key, errs[2] = hkdf.Key(sha256.New, material, body[:saltEnd], "Content-Encoding: aes128gcm\x00", 16)
	nonce, errs[3] = hkdf.Key(sha256.New, material, body[:saltEnd], "Content-Encoding: nonce\x00", 12)
	block, errs[4] = aes.NewCipher(key)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	aead, err := cipher.NewGCM(block)
	if err != nil {
		return nil, err
	}
	padded, err := aead.Open(nil, nonce, body[keyEnd:], nil)
	plain, last := bytes.CutSuffix(bytes.TrimRight(padded, "\x00"), []byte{2})
	if err == nil && !last {
		err = errors.New("the record is not marked as the last")
	}
	return plain, err
}
