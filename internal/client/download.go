package client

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

// Download says where a run's files go.
type Download struct {
	Dir string
	// Overwrite lets a file replace a different one, which is otherwise fs.ErrExist.
	Overwrite  bool
	OnProgress func(saved, total int64)
}

// Save fetches those of the run's files that the folder lacks.
func (d Download) Save(ctx context.Context, client *caller.Client, run caller.Run) error {
	if err := os.MkdirAll(d.Dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(d.Dir)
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
		case err == nil && !d.Overwrite:
			return &fs.PathError{Op: "cannot save", Path: file.Name, Err: fs.ErrExist}
		default:
			wanted = append(wanted, file)
		}
	}
	meter := &downloadMeter{total: wire.TotalSize(wanted), report: d.OnProgress}
	for _, file := range wanted {
		if err := d.place(root, file, func(w io.Writer) error {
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

// place gives a file its name only once it is whole.
func (d Download) place(root *os.Root, file caller.File, fill func(io.Writer) error) error {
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
	if !d.Overwrite {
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
