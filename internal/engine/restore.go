package engine

import (
	"slices"
	"time"

	"relay/caller/api"
	"relay/conversation"
	"relay/internal/wire"
)

// restore loads what an earlier relay saved, and applies today's limits to it.
func (e *Engine) restore() error {
	j := e.journal
	if saved, _ := j.db.Get(j.space+memoryBucket, horizonKey); saved == nil {
		j.later(memoryBucket, horizonKey, e.horizon)
	} else if err := wire.Unmarshal(saved, &e.horizon); err != nil {
		return err
	}
	records, err := loadAll[record](j, runsBucket)
	if err != nil {
		return err
	}
	if err := e.restoreConversations(records); err != nil {
		return err
	}
	e.restoreRuns(records)
	// On a full disk, what was saved can still be served.
	e.flush()
	return nil
}

func (e *Engine) restoreConversations(records []record) error {
	cutShort := map[string]bool{}
	for _, record := range records {
		if record.Finished.IsZero() {
			cutShort[record.Continues] = true
		}
	}
	all, err := loadAll[savedConversation](e.journal, conversationsBucket)
	if err != nil {
		return err
	}
	slices.SortFunc(all, func(a, b savedConversation) int { return a.LastUsed.Compare(b.LastUsed) })
	for _, saved := range all {
		if cutShort[saved.ID] && saved.Thread != "" {
			saved.Thread = "" // it holds half a turn
			e.journal.later(conversationsBucket, saved.ID, saved)
		}
		snapshot := conversation.Snapshot{ID: saved.ID, Owner: saved.Owner, LastUsed: saved.LastUsed}
		snapshot.History.Truncated = saved.Truncated
		for _, turn := range saved.Turns {
			snapshot.History.Turns = append(snapshot.History.Turns, conversation.Turn{User: string(turn[0]), Assistant: string(turn[1])})
		}
		if last := len(saved.Turns) - 1; last >= 0 {
			snapshot.History.Turns[last].Thread = saved.Thread
		}
		e.conversations.Restore(snapshot)
	}
	return nil
}

func (e *Engine) restoreRuns(records []record) {
	j := e.journal
	for i := range records {
		if cutShort := &records[i]; cutShort.Finished.IsZero() {
			cutShort.Finished = time.Now()
			cutShort.Failure = api.Interrupted.Errorf("the relay died before the run finished")
			cutShort.Failure.RunID = cutShort.ID
			j.later(runsBucket, cutShort.ID, cutShort)
			e.config.OnFinish(e.account(cutShort, Request{}))
		}
	}
	slices.SortFunc(records, func(a, b record) int { return a.Finished.Compare(b.Finished) })
	folders := map[string]bool{}
	for _, record := range records {
		r := e.newRun(record)
		close(r.done)
		e.runs[r.ID()], folders[record.Folder] = r, true
		if ran := record.Failure == nil || !record.Failure.Retryable; ran && record.Key != "" {
			e.keyed[record.Key] = r
		}
		delivered, _ := j.db.Get(j.space+deliveredBucket, r.ID())
		e.shelve(r, delivered != nil)
	}
	e.config.Files.Prune(folders)
}
