package browser_test

import (
	"io"
	"net/http"
	"testing"

	"relay/internal/test/testkit"
)

func TestFilesAndTheirHeaders(t *testing.T) {
	relay := testkit.Serve(t, "--", "cat")
	get := func(path string) (int, http.Header, string) {
		response, err := http.Get(relay.URL + path)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil {
			t.Fatal(err)
		}
		return response.StatusCode, response.Header, string(body)
	}

	for path, mediaType := range map[string]string{"/": "text/html", "/page/style.css": "text/css", "/page/main.js": "text/javascript"} {
		_, header, _ := get(path)
		equal(t, "type of "+path, header.Get("Content-Type"), mediaType+"; charset=utf-8")
		equal(t, "sniffing of "+path, header.Get("X-Content-Type-Options"), "nosniff")
		contains(t, header.Get("Content-Security-Policy"), "default-src 'none';", "script-src 'self';", "frame-ancestors 'none'")
	}
	for _, path := range []string{"/page/missing.js", "/page/index.html", "/page/..%2Fpage.go"} {
		status, _, body := get(path)
		equal(t, "status of "+path, status, http.StatusNotFound)
		equal(t, "code of "+path, testkit.Decode(t, body).Object("error").Text("code"), "NOT_FOUND")
	}
}
