package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"

	"relay/caller"
	"relay/caller/api"
	"relay/internal/wire"
)

func (c *collector) saveFiles(ctx context.Context, client *caller.Client, run caller.Run) error {
	if len(run.Files) == 0 {
		return nil
	}
	if c.OutputDir == "" {
		c.out.warn("the run's files were not saved; fetch them with: %s --output-dir DIR", c.nextCommand(run))
		return nil
	}
	err := c.download(ctx, client, run)
	if err == nil {
		return nil
	}
	failure := wire.AsError(err, api.LocalError)
	failure.RunID, failure.Retryable = run.RunID, false
	if errors.Is(err, fs.ErrExist) {
		return failure.WithHint("nothing was overwritten; choose another --output-dir, or run: %s --overwrite", c.nextCommand(run))
	}
	return failure.WithHint("the relay still has the answer and the files: %s", c.nextCommand(run))
}

func (c *collector) download(ctx context.Context, client *caller.Client, run caller.Run) error {
	if err := os.MkdirAll(c.OutputDir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(c.OutputDir)
	if err != nil {
		return err
	}
	defer root.Close()
	var wanted []caller.File
	for _, file := range run.Files {
		if !wire.ValidFilePath(file.Name) {
			return api.InvalidResponse.Errorf("the relay lists a file named %q, which is not a name inside --output-dir", file.Name)
		}
		switch info, err := root.Lstat(file.Name); {
		case err == nil && info.Mode().IsRegular() && holds(root, file):
			_ = client.Skip(ctx, run.RunID, file) // at worst the relay keeps it longer
		case err == nil && !c.Overwrite:
			return &fs.PathError{Op: "cannot save", Path: file.Name, Err: fs.ErrExist}
		default:
			wanted = append(wanted, file)
		}
	}
	meter := &downloadMeter{total: wire.TotalSize(wanted), report: c.out.status.transfer("saving")}
	for _, file := range wanted {
		if err := c.save(root, file, func(w io.Writer) error {
			return client.Download(ctx, run.RunID, file, io.MultiWriter(w, meter))
		}); err != nil {
			return err
		}
	}
	return nil
}

// holds reports whether the folder already has exactly this file.
func holds(root *os.Root, file caller.File) bool {
	existing, err := root.Open(file.Name)
	if err != nil {
		return false
	}
	defer existing.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, io.LimitReader(existing, file.Size+1))
	return err == nil && hex.EncodeToString(hash.Sum(nil)) == file.SHA256
}

// save gives a file its name only once it is whole.
func (c *collector) save(root *os.Root, file caller.File, fill func(io.Writer) error) error {
	if err := root.MkdirAll(path.Dir(file.Name), 0o777); err != nil {
		return err
	}
	draftName := path.Join(path.Dir(file.Name), ".relay-"+rand.Text())
	draft, err := root.OpenFile(draftName, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(draftName) }()
	if err := errors.Join(fill(draft), draft.Close()); err != nil {
		return err
	}
	if !c.Overwrite {
		// Claim the name, in case a file has appeared during the download.
		claimed, err := root.OpenFile(file.Name, os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_ = claimed.Close()
	}
	return root.Rename(draftName, file.Name)
}

type downloadMeter struct {
	saved, total int64
	report       func(done, total int64)
}

func (m *downloadMeter) Write(p []byte) (int, error) {
	m.saved += int64(len(p))
	m.report(m.saved, m.total)
	return len(p), nil
}
