package engine

import (
	"context"
	"math"
	"os"
	"strings"
	"time"

	"relay/internal/store"
	"relay/internal/wire"
)

// unknownTTL is for a capability that no relay has opened since format 1.
const unknownTTL = 30 * 24 * time.Hour

// savedTTLs lets a capability's data expire after it has left the configuration.
type savedTTLs struct {
	RunSeconds          float64 `json:"run_seconds"`
	ConversationSeconds float64 `json:"conversation_seconds"`
}

func (e *Engine) saveTTLs() {
	if j := e.journal; j != nil {
		j.db.Later(j.put(memoryBucket, ttlKey, wire.Marshal(savedTTLs{e.config().RunTTL.Seconds(), e.config().ConversationTTL.Seconds()})))
	}
}

// Spaces lists those of every capability that has data in a state folder.
func Spaces(db *store.DB) (spaces []string) {
	for _, bucket := range db.Buckets() {
		if space, found := strings.CutSuffix(bucket, memoryBucket); found && !strings.Contains(space, "/") {
			spaces = append(spaces, space)
		}
	}
	return spaces
}

// SweepRetired lets the data of a capability that is no longer published expire
// by its last limits, so that one which returns in time still has it.
// Only where the data is matters in config.
func SweepRetired(config Config) error {
	j, ttls := &journal{db: config.Store, space: config.Space}, savedTTLs{unknownTTL.Seconds(), unknownTTL.Seconds()}
	saved, _ := j.db.Get(j.space+memoryBucket, ttlKey)
	_ = wire.Unmarshal(saved, &ttls)
	config.OnFinish, config.Limits = func(Account) {}, Limits{
		RunTTL: time.Duration(ttls.RunSeconds * float64(time.Second)), ConversationTTL: time.Duration(ttls.ConversationSeconds * float64(time.Second)),
		MaxConversations: math.MaxInt32,
	}
	e, err := New(config)
	if err != nil {
		return err
	}
	e.Shutdown(context.Background())
	if e.Close(); len(e.runs)+len(e.conversations.all) == 0 {
		for _, bucket := range []string{runsBucket, deliveredBucket, conversationsBucket, bodiesBucket, turnsBucket, memoryBucket} {
			j.db.Later(j.put(bucket, "", nil))
		}
		_, _ = os.Remove(config.Files.Dir), os.Remove(config.Homes)
	}
	return nil
}
