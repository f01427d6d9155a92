package engine

import (
	"strings"
	"time"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/store"
	"relay/internal/wire"
)

// Upgrade returns a record of state folder format 1 in today's format. One that
// is not the engine's, or cannot be read, stays as it is.
func Upgrade(bucket, key string, value []byte) (changes []store.Change) {
	space, kind, _ := strings.Cut(bucket, "/")
	j := &journal{space: space}
	var since time.Time
	switch kind = "/" + kind; {
	case space != "default" && !strings.HasPrefix(space, "c-"): // format 1 had no other spaces
	case kind == runsBucket:
		changes = j.upgradeRun(value)
	case kind == conversationsBucket:
		changes = j.upgradeConversation(value)
	case kind == memoryBucket && wire.Unmarshal(value, &since) == nil:
		changes = []store.Change{j.put(kind, key, wire.Marshal(knownSince{Since: since}))}
	}
	if changes == nil {
		return []store.Change{{Bucket: bucket, Key: key, Value: value}}
	}
	return changes
}

func formerShare(callerID, address string) string {
	if strings.HasPrefix(callerID, auth.KeyPrefix) {
		return callerID
	}
	return address
}

func (j *journal) upgradeRun(value []byte) []store.Change {
	var old struct {
		record
		Log struct {
			eventLog
			Output []byte `json:"output"`
		} `json:"log"`
	}
	if wire.Unmarshal(value, &old) != nil || old.ID == "" {
		return nil
	}
	r, b := &old.record, &body{Log: old.Log.eventLog}
	// Format 1 did not note when a run started, so any may have.
	r.State, r.Share, b.Log.Output = running, formerShare(r.CallerID, r.Address), old.Log.Output
	switch {
	case r.Reply != nil:
		r.State, b.Stderr, r.Reply.Stderr = succeeded, r.Reply.Stderr, ""
	case r.Failure != nil:
		r.State, b.Stderr, r.Failure.Stderr, r.Failure.Output = failed, r.Failure.Stderr, "", ""
		if r.Failure.Code == api.Cancelled {
			r.State = cancelled
		}
	default:
		b = &body{}
	}
	r.BodySize = b.size()
	return j.runChanges(r, nil, b)
}

func (j *journal) upgradeConversation(value []byte) []store.Change {
	var old struct {
		savedConversation
		Turns [][2][]byte `json:"turns"`
	}
	if wire.Unmarshal(value, &old) != nil || old.ID == "" || len(old.Turns) == 0 {
		return nil
	}
	c := &turnOutcome{savedConversation: old.savedConversation, added: len(old.Turns)}
	c.Share, c.Family, c.Title, c.Next, c.Created = formerShare(c.CallerID, ""), c.ID, preview(old.Turns[0][0], nil, nil), len(old.Turns), c.LastUsed
	for _, texts := range old.Turns {
		c.turns = append(c.turns, savedTurn{User: string(texts[0]), Assistant: string(texts[1])})
	}
	return j.conversationChanges(c)
}
