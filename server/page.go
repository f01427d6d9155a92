package server

import (
	"embed"
	"html"
	"io"
	"net/http"
	"path"
	"strings"

	"relay/internal/wire"
)

//go:embed page/index.html
var pageHTML string

//go:embed page/*.css page/*.js page/marked.LICENSE
var pageAssets embed.FS

// pagePolicy lets the page load its own files and call its own relay, and
// nothing else. Trusted Types make it an error to treat output as HTML, and
// data: images are for the inline icon, which spares a favicon request.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// pageHandler serves the page of the capability with this name and description.
func pageHandler(name, description string) http.HandlerFunc {
	page := strings.NewReplacer(
		"{{name}}", html.EscapeString(name),
		"{{description}}", html.EscapeString(description),
	).Replace(pageHTML)
	return func(w http.ResponseWriter, _ *http.Request) {
		setPageHeaders(w.Header(), "text/html")
		_, _ = io.WriteString(w, page)
	}
}

// serveAsset serves the page's style sheet and scripts.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	file := r.PathValue("file")
	content, err := pageAssets.ReadFile("page/" + file)
	if err != nil {
		writeError(w, wire.NotFound.Errorf("there is no such file"))
		return
	}
	// Not package mime: some machines' tables call a script text/plain, which
	// browsers refuse to run as a module.
	mediaType := "text/javascript"
	if path.Ext(file) == ".css" {
		mediaType = "text/css"
	}
	setPageHeaders(w.Header(), mediaType)
	_, _ = w.Write(content)
}

func setPageHeaders(h http.Header, mediaType string) {
	h.Set("Content-Type", mediaType+"; charset=utf-8")
	h.Set("Content-Security-Policy", pagePolicy)
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	// The next relay on this port may be another version.
	h.Set("Cache-Control", "no-cache")
}
