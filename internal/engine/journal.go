package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"relay/caller/api"
	"relay/internal/auth"
	"relay/internal/store"
	"relay/internal/wire"
)

// A capability's buckets are its space and one of these. Those that are read at start hold only small records.
const (
	runsBucket          = "/runs"
	deliveredBucket     = "/delivered"
	conversationsBucket = "/conversations"
	bodiesBucket        = "/bodies"
	turnsBucket         = "/turns"
	memoryBucket        = "/memory"
)

// A body's keys are its run's ID and one of these.
const (
	requestPart = "/request"
	outputPart  = "/output"
	logPart     = "/log"
)

// The keys of the memory bucket. The first may be followed by a scope, and the second is by a conversation's ID.
const (
	knownSinceKey = "horizon"
	latestKey     = "latest/"
	ttlKey        = "ttl"
	syncKey       = "synced"
)

// journal saves one capability's runs and conversations. On nil, which is a
// relay without a state folder, its writes do nothing.
type journal struct {
	db    *store.DB
	space string
}

// put deletes the key if value is nil.
func (j *journal) put(bucket, key string, value []byte) store.Change {
	return store.Change{Bucket: j.space + bucket, Key: key, Value: value}
}

func turnKey(conversationID string, number int) string {
	return fmt.Sprintf("%s/%010d", conversationID, number)
}

func (j *journal) runChanges(r *record, input []byte, b *body) []store.Change {
	changes := []store.Change{j.put(runsBucket, r.ID, wire.Marshal(r))}
	if len(input) > 0 {
		changes = append(changes, j.put(bodiesBucket, r.ID+requestPart, input))
	}
	if b != nil && len(b.Log.Output) > 0 {
		changes = append(changes, j.put(bodiesBucket, r.ID+outputPart, b.Log.Output))
	}
	if b != nil && b.size() > 0 {
		changes = append(changes, j.put(bodiesBucket, r.ID+logPart, wire.Marshal(b)))
	}
	return changes
}

func (j *journal) conversationChanges(c *turnOutcome) []store.Change {
	if c == nil {
		return nil
	}
	changes := append(j.dropTurns(c.ID, c.droppedFrom, c.First), j.put(conversationsBucket, c.ID, wire.Marshal(c.savedConversation)))
	for i, t := range c.turns[len(c.turns)-c.added:] {
		value := fmt.Appendf(wire.Marshal(turnHeader{t, len(t.User)}), "\n%s%s", t.User, t.Assistant)
		changes = append(changes, j.put(turnsBucket, turnKey(c.ID, c.Next-c.added+i), value))
	}
	return changes
}

// turnHeader is the line of JSON before a turn's two texts.
type turnHeader struct {
	savedTurn
	UserSize int `json:"user_size"`
}

func (j *journal) dropTurns(id string, from, to int) (changes []store.Change) {
	for number := from; number < to; number++ {
		changes = append(changes, j.put(turnsBucket, turnKey(id, number), nil))
	}
	return changes
}

// accept puts a run on disk, with its request if that is not there yet.
func (j *journal) accept(r *record, input []byte) error {
	if j == nil {
		return nil
	}
	return j.db.Append(j.runChanges(r, input, nil)...)
}

func (j *journal) saveRequest(id string, input []byte) error {
	return j.db.Append(j.put(bodiesBucket, id+requestPart, input))
}

// conclude puts an outcome on disk, in one step with its conversation, its usage, and its request if that is not there yet.
func (j *journal) conclude(r *record, input []byte, b *body, c *turnOutcome, ticket *auth.Ticket) error {
	if j == nil {
		return nil
	}
	changes := append(j.runChanges(r, input, b), j.conversationChanges(c)...)
	var commit func() error
	ticket.Enter(r.State == failed, func(usage ...store.Change) { commit = j.db.Enqueue(append(changes, usage...)...) })
	return commit()
}

// sync returns once all that was noted or dropped is on disk. Those writes
// otherwise ride with the next commit, as they are safe to lose.
func (j *journal) sync() error {
	if j == nil {
		return nil
	} else if err := j.db.Apply(j.put(memoryBucket, syncKey, nil)); err != nil {
		return wire.Storage(err)
	}
	return nil
}

func (j *journal) noteDelivered(id string) {
	if j != nil {
		j.db.Later(j.put(deliveredBucket, id, []byte("true")))
	}
}

func (j *journal) noteKnownSince(scope string, since time.Time) {
	if j != nil {
		j.db.Later(j.put(memoryBucket, knownSinceKey+scope, wire.Marshal(knownSince{scope, since})))
	}
}

type knownSince struct {
	Scope string    `json:"scope"`
	Since time.Time `json:"since"`
}

func (j *journal) dropKnownSince(scope string) {
	if j != nil {
		j.db.Later(j.put(memoryBucket, knownSinceKey+scope, nil))
	}
}

func (j *journal) dropRequest(r *record) {
	if j != nil {
		j.db.Later(j.put(runsBucket, r.ID, wire.Marshal(r)), j.put(bodiesBucket, r.ID+requestPart, nil))
	}
}

func (j *journal) dropRun(id string) {
	if j != nil {
		j.db.Later(j.put(runsBucket, id, nil), j.put(deliveredBucket, id, nil),
			j.put(bodiesBucket, id+requestPart, nil), j.put(bodiesBucket, id+outputPart, nil), j.put(bodiesBucket, id+logPart, nil))
	}
}

func (j *journal) dropConversation(c *savedConversation) {
	if j != nil && c.Next > 0 {
		j.db.Later(append(j.dropTurns(c.ID, c.First, c.Next), j.put(conversationsBucket, c.ID, nil))...)
	}
}

func (j *journal) loadBody(r *record) (*body, error) {
	b := &body{}
	if r.BodySize == 0 {
		return b, nil
	}
	log, err := j.db.Get(j.space+bodiesBucket, r.ID+logPart)
	output, outputErr := j.db.Get(j.space+bodiesBucket, r.ID+outputPart)
	if b.Log.Output = output; cmp.Or(err, outputErr) == nil && wire.Unmarshal(log, b) == nil && b.size() == r.BodySize {
		return b, nil
	}
	return nil, api.RunNotFound.Errorf("the run's output is gone: it has just been dropped, or the publisher's state folder is damaged").
		WithHint("ask again, if running it twice is harmless")
}

// loadRequest returns nil if the request is not kept.
func (j *journal) loadRequest(id string) []byte {
	input, _ := j.db.Get(j.space+bodiesBucket, id+requestPart)
	return input
}

// loadTurns leaves out any that is damaged.
func (j *journal) loadTurns(c *savedConversation, log *slog.Logger) (turns []savedTurn) {
	for number := c.First; number < c.Next; number++ {
		turn, err := j.loadTurn(c.ID, number)
		if err != nil {
			log.Warn("a turn cannot be read, so its conversation goes on without it", "conversation_id", c.ID, "error", err)
			continue
		}
		turns = append(turns, turn)
	}
	return turns
}

func (j *journal) loadTurn(conversationID string, number int) (savedTurn, error) {
	value, err := j.db.Get(j.space+turnsBucket, turnKey(conversationID, number))
	line, texts, _ := bytes.Cut(value, []byte("\n"))
	var header turnHeader
	if err = errors.Join(err, wire.Unmarshal(line, &header)); err != nil {
		return savedTurn{}, err
	} else if uint(header.UserSize) > uint(len(texts)) {
		return savedTurn{}, errors.New("its text is cut short")
	}
	header.User, header.Assistant = string(texts[:header.UserSize]), string(texts[header.UserSize:])
	return header.savedTurn, nil
}
