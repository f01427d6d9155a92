package server

import (
	"embed"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	"relay/caller/api"
)

//go:embed page/index.html
var pageHTML string

//go:embed page/choices.html
var choicesHTML string

//go:embed page/*.css page/*.js page/owner.html page/room.html page/marked.LICENSE
var pageAssets embed.FS

// pagePolicy lets the page load its own files and call its own relay, and
// nothing else. Trusted Types make it an error to treat output as HTML, and
// data: images are for the inline icon, which spares a favicon request.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func (s *Server) showPage(w http.ResponseWriter, _ *http.Request, v visit) error {
	setPageHeaders(w.Header(), "text/html")
	if v.Capability != nil {
		_, _ = strings.NewReplacer("{{name}}", html.EscapeString(v.Name), "{{description}}", html.EscapeString(v.Description)).WriteString(w, pageHTML)
		return nil
	}
	var list strings.Builder
	for _, e := range s.registry.All() {
		fmt.Fprintf(&list, `<li><a href="c/%s/">%[1]s</a><p dir="auto">%s</p></li>`, html.EscapeString(e.Name), html.EscapeString(e.Description))
	}
	if s.rooms != nil {
		list.WriteString("<li>Rooms<p>Members use <code>relay room</code> with their link; <code>relay guide</code> says how.</p></li>")
	}
	_, _ = io.WriteString(w, strings.Replace(choicesHTML, "{{choices}}", list.String(), 1))
	return nil
}

func staticPage(name string) handler {
	return func(w http.ResponseWriter, _ *http.Request, _ visit) error {
		content, err := pageAssets.ReadFile("page/" + name)
		setPageHeaders(w.Header(), "text/html")
		_, _ = w.Write(content)
		return err
	}
}

// addSlash redirects by a relative address, which stays right behind a path prefix.
func addSlash(w http.ResponseWriter, _ *http.Request, v visit) error {
	w.Header().Set("Location", "./"+url.PathEscape(v.Name)+"/")
	w.WriteHeader(http.StatusTemporaryRedirect)
	return nil
}

// serveAsset serves the page's style sheet and scripts.
func serveAsset(w http.ResponseWriter, r *http.Request, _ visit) error {
	file := r.PathValue("file")
	content, err := pageAssets.ReadFile("page/" + file)
	if err != nil || path.Ext(file) == ".html" {
		return api.NotFound.Errorf("there is no such file")
	}
	// Not package mime: some machines' tables call a script text/plain, which
	// browsers refuse to run as a module.
	mediaType := "text/javascript"
	if path.Ext(file) == ".css" {
		mediaType = "text/css"
	}
	setPageHeaders(w.Header(), mediaType)
	_, _ = w.Write(content)
	return nil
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
