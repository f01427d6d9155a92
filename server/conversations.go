package server

import (
	"cmp"
	"net/http"
	"strconv"

	"relay/caller/api"
	"relay/internal/wire"
)

func listConversations(w http.ResponseWriter, r *http.Request, v visit) error {
	page, err := pageParameters(r)
	if err != nil {
		return err
	}
	var list wire.ConversationList
	if query := r.URL.Query().Get("q"); query == "" {
		list, err = v.session().Conversations(page)
	} else {
		list, err = v.search(query, page)
	}
	if err == nil {
		writeJSON(w, http.StatusOK, list)
	}
	return err
}

func (v visit) search(query string, page wire.Page) (wire.ConversationList, error) {
	const maxQueryBytes, maxSearches = 500, 4
	if len(query) > maxQueryBytes {
		return wire.ConversationList{}, api.InvalidRequest.Errorf("q is longer than %d bytes", maxQueryBytes).WithHint("search for a few words")
	}
	release, err := v.traffic.places.take(v.caller, placeKind{what: "searches"}, maxSearches)
	if err != nil {
		return wire.ConversationList{}, err
	}
	defer release()
	return v.session().Search(query, page)
}

func showConversation(w http.ResponseWriter, r *http.Request, v visit) error {
	page, err := pageParameters(r)
	if err != nil {
		return err
	}
	transcript, err := v.session().Transcript(r.PathValue("id"), page)
	if err != nil {
		return err
	}
	for i := range transcript.Turns {
		turn := &transcript.Turns[i]
		turn.Input, turn.Result = v.reply.Text(turn.Input), v.reply.Text(turn.Result)
	}
	writeJSON(w, http.StatusOK, transcript)
	return nil
}

func pageParameters(r *http.Request) (wire.Page, error) {
	query := r.URL.Query()
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(wire.MaxPageItems)))
	if err != nil || limit < 1 {
		return wire.Page{}, api.InvalidRequest.Errorf("limit must be a whole number from 1").WithHint("write it as in ?limit=20")
	}
	return wire.Page{Cursor: query.Get("cursor"), Limit: min(limit, wire.MaxPageItems)}, nil
}
