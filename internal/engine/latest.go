package engine

import (
	"context"
	"slices"
	"strings"

	"relay/caller/api"
	"relay/internal/wire"
)

// followed is what a request to continue follows: a conversation, or a run that began none.
type followed struct {
	conversationID string
	seed           *seed
	// err is raised only once the request is known not to be a repeat.
	err error
}

// seed is a run outside any conversation, read to be the first turn of one.
type seed struct {
	run    *run
	turn   savedTurn
	commit string
	// changes is set if the run left a patch, which is then in the request's folder.
	changes *api.Changes
}

func (e *Engine) follow(request Request) (f followed) {
	var lone *run
	if f.conversationID, lone, f.err = e.latestOf(request.caller.ID); lone != nil {
		f.seed, f.err = e.readSeed(lone, request)
	}
	return f
}

// latestOf returns the conversation of a caller's latest request, or else its run, which has succeeded.
func (e *Engine) latestOf(callerID string) (conversationID string, lone *run, err error) {
	if e.config().Node != "" {
		return "", nil, api.Unsupported.Errorf("this relay is one of a pool, so another may have your latest request").WithHint("use --new-conversation, then --conversation ID")
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if c := e.conversations.latest[callerID]; c != nil && !e.expireConversation(c) {
		return c.ID, nil, nil
	}
	runs := e.list(func(r *record) bool { return r.CallerID == callerID && callerID != "" })
	if len(runs) == 0 {
		return "", nil, cannotContinue("the relay keeps no earlier request of yours")
	}
	r := runs[0]
	if first := e.find(r.record.Follows); first != nil && r.record.Failure != nil {
		r = first // as in any conversation, a turn that failed is passed over
	}
	switch id := r.record.Conversation; {
	case e.findConversation(id) != nil:
		return id, nil, nil
	case !r.record.State.finished():
		return "", nil, errUnanswered(r)
	case r.record.State != succeeded:
		return "", nil, cannotContinue("your latest request, %s, ended without an answer", r.record.ID)
	case id != "":
		return "", nil, errNoConversation()
	}
	return "", r, nil
}

func cannotContinue(why string, args ...any) *api.Error {
	return api.ConversationNotFound.Errorf("cannot continue: "+why, args...).
		WithHint("ask with --new-conversation, or pick one from relay conversations and pass --conversation ID")
}

func errUnanswered(r *run) *api.Error {
	return busy("the request to follow, %s, has no answer yet", r.record.ID).WithHint("wait for it with relay result %s, or add --retry 10m", r.record.ID)
}

// readSeed copies all that the new conversation needs, as the run may be dropped before its turn comes.
func (e *Engine) readSeed(r *run, request Request) (*seed, error) {
	was, input := r.snapshot(), e.inputOf(r)
	gone := cannotContinue("your latest request, %s, is no longer kept whole", was.ID)
	b, err := r.loadBody(e.journal)
	if err != nil || len(input)+len(was.Params) == 0 && was.Preview != "" {
		return nil, gone
	}
	s := &seed{run: r, turn: savedTurn{RunID: was.ID, At: was.Finished, Params: was.Params, User: string(input), Assistant: string(resultOf(b.Log.Output))}}
	finder, hasCheckouts := request.preparedFor.Executor.(BaseFinder)
	if !hasCheckouts || was.Commit == "" {
		return s, nil
	} else if was.CallerChanges {
		return nil, cannotContinue("your latest request, %s, began no conversation, so the changes that you sent with it were not kept", was.ID).
			WithHint("ask again with --new-conversation --with-changes")
	} else if _, err := finder.FindBase(context.Background(), []string{was.Commit}); err != nil {
		return nil, cannotContinue("the commit of your latest request, %s, was not found in the published ref", was.ID)
	}
	s.commit = was.Commit
	patch, hasPatch := wire.PatchOf(was.Reply)
	if !hasPatch {
		return s, nil
	}
	file, err := e.config().Files.Folder(was.Folder).Open(slices.Index(was.files(), patch))
	if err != nil {
		return nil, gone
	}
	defer file.Close()
	s.changes = was.Reply.Changes
	return s, request.Folder.ReceiveChanges(file)
}

// adopt makes a seed's run, if it is still kept, one of the conversation that it began.
func (e *Engine) adopt(s *seed, c *openConversation) {
	if s == nil || e.runs[s.turn.RunID] == nil || s.run.record.Conversation != "" {
		return
	}
	s.run.update(func() { s.run.record.Conversation = c.ID })
	if j := e.journal; j != nil {
		j.db.Later(j.runChanges(&s.run.record, nil, nil)...)
	}
}

// noteLatest takes the conversation of a caller's latest request, or nil if that has none.
// It is saved apart from the run, which a conversation outlives.
func (e *Engine) noteLatest(callerID string, c *openConversation) {
	latest := e.conversations.latest
	before := latest[callerID]
	if before == c {
		return
	}
	if before != nil {
		delete(latest, callerID)
		e.journal.noteLatest(before.ID, nil)
	}
	if c != nil && callerID != "" {
		latest[callerID] = c
		e.journal.noteLatest(c.ID, []byte("true"))
	}
}

func (j *journal) noteLatest(conversationID string, mark []byte) {
	if j != nil {
		j.db.Later(j.put(memoryBucket, latestKey+conversationID, mark))
	}
}

func (e *Engine) restoreLatest() error {
	j := e.journal
	keys, err := j.db.Keys(j.space + memoryBucket)
	for _, key := range keys {
		id, isMark := strings.CutPrefix(key, latestKey)
		if c := e.conversations.all[id]; isMark && c != nil {
			e.conversations.latest[c.CallerID] = c
		} else if isMark {
			j.noteLatest(id, nil)
		}
	}
	return err
}
