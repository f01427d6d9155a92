package server

import (
	"embed"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"

	"relay/caller/api"
)

//go:embed page/index.html
var pageHTML string

//go:embed page/choices.html
var choicesHTML string

//go:embed page/*.css page/*.js page/owner.html page/room.html
var pageAssets embed.FS

// pagePolicy lets the page load its own files and call its own relay, and
// nothing else. Trusted Types make it an error to treat output as HTML, and
// images are the inline icon, which spares a favicon request, and files that the page has fetched.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data: blob:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func (s *Server) showPage(w http.ResponseWriter, r *http.Request, v visit) error {
	setPageHeaders(w.Header(), "text/html")
	if v.Capability != nil {
		_, _ = strings.NewReplacer(
			"{{name}}", html.EscapeString(v.Name), "{{description}}", html.EscapeString(v.Description), "{{relay}}", html.EscapeString(s.config.Name), "{{pin}}", s.Pin(),
			"{{others}}", strconv.FormatBool(len(s.registry.All()) > 1),
		).WriteString(w, pageHTML)
		return nil
	}
	root, heading := "", "Choose what to ask"
	if r.PathValue("capability") != "" {
		root, heading = "../../", "There is nothing by that name here"
		w.WriteHeader(http.StatusNotFound)
	}
	var list strings.Builder
	for _, e := range s.registry.All() {
		address := "c/" + e.Name + "/"
		if len(s.registry.All()) == 1 {
			address = "./"
		}
		fmt.Fprintf(&list, `<li><a href="%s">%s</a><p dir="auto">%s</p></li>`, html.EscapeString(root+address), html.EscapeString(e.Name), html.EscapeString(e.Description))
	}
	if s.rooms != nil {
		list.WriteString("<li>Rooms<p>Members use <code>relay room</code> with their link; <code>relay guide</code> says how.</p></li>")
	}
	_, _ = strings.NewReplacer("{{choices}}", list.String(), "{{heading}}", heading, "{{relay}}", html.EscapeString(s.Name())).WriteString(w, choicesHTML)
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
func addSlash(w http.ResponseWriter, r *http.Request, _ visit) error {
	w.Header().Set("Location", "./"+url.PathEscape(r.PathValue("capability"))+"/")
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
