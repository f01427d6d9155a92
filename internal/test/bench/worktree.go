package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"relay/caller"
)

const (
	repositoryFiles = 20_000
	worktreeRounds  = 3
	// editAndLocate is the published command. It edits a file unless the request is "read".
	editAndLocate = `[ "$(tail -n 1)" = read ] || echo edit >>0/0.txt; pwd`
)

// worktree compares checkouts with what git itself takes on the same repository.
func worktree(ctx context.Context, b *bench) error {
	repository := filepath.Join(b.dir, "repository")
	if err := generateRepository(ctx, repository); err != nil {
		return err
	}
	private, err := b.serveScript(ctx, "--worktree", "--dir", repository)
	if err != nil {
		return err
	}
	defer private.stop()
	reader, err := b.serveScript(ctx, "--worktree", "--declare-read-only", "--sandbox", "--dir", repository)
	if err != nil {
		return err
	}
	defer reader.stop()
	plain, err := b.serveScript(ctx, "--dir", repository)
	if err != nil {
		return err
	}
	defer plain.stop()

	took := map[string][]time.Duration{}
	// After an error, measure does nothing.
	measure := func(name string, do func() error) {
		if err == nil {
			began := time.Now()
			err = do()
			took[name] = append(took[name], time.Since(began))
		}
	}
	readIn := map[string]bool{}
	for round := range worktreeRounds + 1 {
		linked, conversation := filepath.Join(b.dir, fmt.Sprint("linked", round)), ""
		measure("add", func() error { return git(ctx, repository, "", "worktree", "add", "--detach", linked) })
		measure("new", func() error {
			reply, err := private.caller.Ask(ctx, caller.Request{Input: []byte("edit"), NewConversation: true})
			if err == nil {
				conversation = reply.ConversationID
			}
			return err
		})
		// git reads again every file that is as new as its index, until a later second.
		time.Sleep(time.Second)
		for range 5 {
			measure("status", func() error { return git(ctx, linked, "", "status", "--porcelain") })
			measure("follow-up", func() error {
				reply, err := private.caller.Ask(ctx, caller.Request{Input: []byte("edit"), ConversationID: conversation})
				if err == nil && (reply.Changes == nil || reply.Changes.Files != 1) {
					err = fmt.Errorf("want one changed file, got %+v", reply.Changes)
				}
				return err
			})
			measure("plain", func() error {
				_, err := plain.caller.Ask(ctx, caller.Request{Input: []byte("read")})
				return err
			})
			measure("read", func() error {
				reply, err := reader.caller.Ask(ctx, caller.Request{Input: []byte("read")})
				if err == nil {
					readIn[reply.Result] = true
				}
				return err
			})
		}
		if err != nil {
			return err
		}
		if round == 0 {
			report("first conversation", "%.0f ms, with the copy of the history", percentile(took["new"], 50))
			clear(took)
		}
	}
	median := func(name string) float64 { return percentile(took[name], 50) }
	added := median("follow-up") - median("plain")
	report("new conversation", "%.2f  (%.0f ms; git worktree add %.0f ms)", median("new")/median("add"), median("new"), median("add"))
	report("added to a follow-up", "%.2f  (%.0f ms; git status %.0f ms)", added/median("status"), added, median("status"))
	report("read-only call", "%.0f ms, in %d checkouts for %d calls", median("read"), len(readIn), 5*(worktreeRounds+1))
	return nil
}

// scripted is a relay that publishes editAndLocate.
type scripted struct {
	*relay
	caller *caller.Client
}

func (b *bench) serveScript(ctx context.Context, flags ...string) (*scripted, error) {
	r, err := b.serve(ctx, append(flags, "--", "sh", "-c", editAndLocate)...)
	if err != nil {
		return nil, err
	}
	client, err := caller.New(caller.Config{Target: r.url, AccessKey: r.key, CallerID: "bench"})
	if err != nil {
		r.stop()
		return nil, err
	}
	return &scripted{r, client}, nil
}

// generateRepository commits files of about 1 KB, 100 to a folder.
func generateRepository(ctx context.Context, dir string) error {
	var stream strings.Builder
	stream.WriteString("commit refs/heads/main\ncommitter bench <bench@example.com> 0 +0000\ndata 0\n")
	for n := range repositoryFiles {
		content := strings.Repeat(fmt.Sprintf("a line of file %d\n", n), 50)
		fmt.Fprintf(&stream, "M 100644 inline %d/%d.txt\ndata %d\n%s", n/100, n%100, len(content), content)
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := git(ctx, dir, "", "init", "--initial-branch", "main"); err != nil {
		return err
	}
	if err := git(ctx, dir, stream.String(), "fast-import"); err != nil {
		return err
	}
	return git(ctx, dir, "", "reset", "--hard")
}

func git(ctx context.Context, dir, stdin string, args ...string) error {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("git %s: %w\n%s", args[0], err, out)
	}
	return nil
}
