package server

import (
	"net/http"

	"relay/caller/api"
	"relay/internal/markdown"
)

// maxFormatting is how many texts are parsed at once, as one can take 50 MB.
const maxFormatting = 2

// formatMarkdown gives the page the tree of the text in the body.
func formatMarkdown(w http.ResponseWriter, r *http.Request, v visit) error {
	release, err := v.traffic.places.take(v.caller, placeKind{what: "texts being formatted"}, maxFormatting)
	if err != nil {
		return err
	}
	defer release()
	held := v.traffic.bodies.leaseTo(v.caller)
	defer held.release()
	source, err := readBody(r.Context(), r.Body, r.ContentLength, markdown.MaxBytes, held)
	if err != nil {
		return err
	}
	nodes, err := markdown.Parse(source)
	if err != nil {
		return api.InvalidRequest.Errorf("%v", err).WithHint("read it as it is")
	}
	writeJSON(w, http.StatusOK, markdown.Node{Tag: "div", Children: nodes})
	return nil
}
