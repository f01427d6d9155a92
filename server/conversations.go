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
	list, err := v.session().Conversations(page)
	if err == nil {
		writeJSON(w, http.StatusOK, list)
	}
	return err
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
