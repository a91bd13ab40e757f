package transport

import (
	"net/http"
	"net/http/httptest"
	"os"
	"testing"
	"time"

	"chassis/runner/workspace/gittest"
)

func TestARemoteThatStallsOrHangsUpIsAnOutage(t *testing.T) {
	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { <-req.Context().Done() }))
	defer stalled.Close()
	hangsUp := httptest.NewUnstartedServer(nil)
	defer hangsUp.Close()
	go func() {
		for {
			conn, err := hangsUp.Listener.Accept()
			if err != nil {
				return
			}
			_, _ = conn.Read(make([]byte, 4096)) // the client's hello
			conn.Close()
		}
	}()
	repo := gittest.New(t, gittest.Files{"a": "1"})
	for url, patience := range map[string]time.Duration{stalled.URL: 200 * time.Millisecond, "https://" + hangsUp.Listener.Addr().String(): time.Minute} {
		remote, err := At(t.Context(), repo.Dir, url, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir()})
		if err != nil {
			t.Fatal(err)
		}
		remote.patience = patience
		if _, err := remote.List(t.Context(), repo.Dir+"/.git"); !Unreachable(err) {
			t.Errorf("%s: %v", url, err)
		}
	}
}
