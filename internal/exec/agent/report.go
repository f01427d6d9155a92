package agent

import (
	"io"
	"net/http"
	"strings"

	"relay/caller/api"
	"relay/internal/redact"
	"relay/internal/text"
)

const (
	maxToolName = 80
	maxCause    = 500
	// maxRefusals allows for a CLI that renews its token after the first.
	maxRefusals = 3
	// Larger figures are nonsense, and would overflow the totals.
	maxTokens, maxCostUSD = 1e12, 1e6
)

// report gathers what a CLI says in one turn.
type report struct {
	thread string
	answer []byte
	// finished says that the answer is the final one, and truncated that the model cut it short.
	finished, truncated bool
	// recovered says that the answer stands although the CLI exits with an error.
	recovered bool
	failure   string
	usage     *api.Usage

	// heard says that the model has answered at least once.
	heard bool
	// cause is why the CLI is retrying, and refusals counts the failed logins in a row.
	cause    string
	refusals int
	// lost is set if an event that could not be read came after the answer so far.
	lost loss
	// garbled says that any event at all could not be read.
	garbled bool

	maxAnswer int
	onThread  func(id string)
	onRefused func()
	progress  func(line string)
	drafts    *redact.Writer
	// gap goes before the next draft.
	gap     string
	drafted bool
}

type loss int

const (
	unreadable loss = iota + 1
	overlong
)

func (r *report) started(thread string) {
	if r.thread == "" && thread != "" {
		r.thread, r.lost = thread, 0
		r.onThread(thread)
	}
}

// answered notes that the model was reached.
func (r *report) answered() { r.heard, r.cause, r.refusals = true, "", 0 }

// say adds the agent's own words to the answer, and shows them as a draft.
func (r *report) say(piece string) {
	r.extendAnswer(piece)
	r.draft(piece)
}

// draft shows words without adding them to the answer.
func (r *report) draft(piece string) {
	if piece != "" {
		r.answered()
		_, _ = io.WriteString(r.drafts, r.gap+strings.ToValidUTF8(piece, "\ufffd"))
		r.gap, r.drafted = "", true
	}
}

// endDraft ends a paragraph of drafts.
func (r *report) endDraft() {
	if r.drafts.Flush(); r.drafted {
		r.gap = "\n\n"
	}
}

// setAnswer replaces the answer so far.
func (r *report) setAnswer(answer string) {
	r.endDraft()
	r.answer, r.lost, r.truncated = r.answer[:0], 0, false
	r.extendAnswer(answer)
}

// extendAnswer keeps a little more than the limit, which is enough to break it.
func (r *report) extendAnswer(piece string) {
	if len(r.answer) <= r.maxAnswer {
		r.answer = append(r.answer, piece...)
	}
}

// usesTool reports only the tool's name: its input can quote what other tools read.
func (r *report) usesTool(name string) {
	r.answered()
	r.setAnswer("") // what came before was an aside
	r.progress("using " + oneLine(name, maxToolName))
}

// retrying reports a call to the model that failed, with its HTTP status if it had one.
func (r *report) retrying(status int, cause string) {
	r.cause = oneLine(cause, maxCause)
	r.progress("trying the model again: " + r.cause)
	if status != http.StatusUnauthorized && status != http.StatusForbidden {
		r.refusals = 0
	} else if r.refusals++; r.refusals == maxRefusals {
		r.onRefused()
	}
}

// spent adds to the usage.
func (r *report) spent(usage api.Usage) {
	if r.usage != nil {
		usage = believable(usage)
		usage.Add(*r.usage)
	}
	r.setUsage(usage)
}

// setUsage replaces the usage so far.
func (r *report) setUsage(usage api.Usage) { r.usage = new(believable(usage)) }

func believable(usage api.Usage) api.Usage {
	return api.Usage{InputTokens: upTo(usage.InputTokens, maxTokens), OutputTokens: upTo(usage.OutputTokens, maxTokens), CostUSD: upTo(usage.CostUSD, maxCostUSD)}
}

func upTo[N int64 | float64](n, limit N) N {
	if n >= 0 && n <= limit {
		return n
	}
	return 0
}

func oneLine(s string, limit int) string {
	return text.Head(strings.Join(strings.Fields(text.Printable(s)), " "), limit)
}
