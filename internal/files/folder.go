package files

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf8"

	"relay/caller/api"
	"relay/internal/wire"
)

const (
	inputDir     = "in"
	outputDir    = "out"
	changesFile  = "changes"
	attachedFile = "attached"
	// maxEntries bounds the walk of an output folder, subfolders and links included.
	maxEntries = 16 * MaxFiles
)

// Folder is one run's. Output files end up directly in it, under their number.
type Folder struct {
	Name string
	// Inputs lists what has been received.
	Inputs []api.File
	// Changes is set once a caller's patch has been received.
	Changes *api.File

	area *Area
	path string
	root *os.Root // open until Finish
	// attached is the name of the output file that relay itself has added, if any.
	attached string
}

// InputDir is the command's RELAY_INPUT_DIR.
func (f *Folder) InputDir() string { return filepath.Join(f.path, inputDir) }

// OutputDir is the command's RELAY_OUTPUT_DIR.
func (f *Folder) OutputDir() string { return filepath.Join(f.path, outputDir) }

// Receive saves one input file. An error of content is returned as it is.
func (f *Folder) Receive(name string, content io.Reader) error {
	if !wire.ValidFileName(name) {
		return api.InvalidRequest.Errorf("%.300q is not a file name", name).WithHint("use up to 255 bytes of UTF-8, with no slash, backslash or control character")
	}
	if len(f.Inputs) == MaxFiles {
		return wire.TooManyFiles(MaxFiles)
	}
	received, err := f.save(path.Join(inputDir, name), name, content)
	f.Inputs = append(f.Inputs, received)
	return err
}

// OpenInput opens a file that has been received.
func (f *Folder) OpenInput(name string) (*os.File, error) {
	return openRegular(f.root, path.Join(inputDir, name))
}

// InputTexts returns, by name, the received files that are text, as far as they fit in room.
func (f *Folder) InputTexts(room int64) map[string]string {
	texts := map[string]string{}
	for _, input := range f.Inputs {
		if input.Size > room {
			continue
		} else if file, err := f.OpenInput(input.Name); err == nil {
			content, err := io.ReadAll(io.LimitReader(file, input.Size))
			if _ = file.Close(); err == nil && utf8.Valid(content) && !bytes.Contains(content, []byte{0}) {
				texts[input.Name], room = string(content), room-input.Size
			}
		}
	}
	return texts
}

// ReceiveChanges saves a caller's patch, which shares the limit of the input files.
func (f *Folder) ReceiveChanges(content io.Reader) error {
	received, err := f.save(changesFile, changesFile, content)
	f.Changes = &received
	return err
}

// ChangesFile returns the path of that patch, or "".
func (f *Folder) ChangesFile() string {
	if f == nil || f.Changes == nil || f.Changes.Size == 0 {
		return ""
	}
	return filepath.Join(f.path, changesFile)
}

func (f *Folder) save(place, name string, content io.Reader) (api.File, error) {
	file, err := f.root.OpenFile(place, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return api.File{}, api.InvalidRequest.Errorf("two files are named %q", name).WithHint("rename one of them")
	} else if err != nil {
		return api.File{}, wire.Storage(err)
	}
	room := f.area.MaxBytes - wire.TotalSize(f.Inputs)
	if f.Changes != nil {
		room -= f.Changes.Size
	}
	received, err := describe(name, io.TeeReader(io.LimitReader(content, room+1), file))
	err = errors.Join(err, file.Close())
	if _, disk := errors.AsType[*fs.PathError](err); disk {
		return received, wire.Storage(err)
	} else if err == nil && received.Size > room {
		return received, wire.FilesTooLarge(f.area.MaxBytes)
	}
	return received, err
}

// Attach copies one file of relay's own to the outputs, in place of any of that name that the command left.
func (f *Folder) Attach(name, source string) error {
	from, err := os.Open(source)
	if err != nil {
		return wire.Storage(err)
	}
	defer from.Close()
	RemoveAll(filepath.Join(f.path, attachedFile))
	to, err := f.root.OpenFile(attachedFile, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = io.Copy(to, from)
		err = errors.Join(err, to.Close())
	}
	if f.attached = name; err != nil {
		return wire.Storage(err)
	}
	return nil
}

func describe(name string, content io.Reader) (api.File, error) {
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	return api.File{Name: name, Size: size, SHA256: hex.EncodeToString(hash.Sum(nil))}, err
}

// CheckOutput reports an output folder that has grown past its limits.
func (f *Folder) CheckOutput() error {
	_, err := f.listOutput()
	return err
}

// listOutput returns the paths of regular files. It follows no links.
func (f *Folder) listOutput() (paths []string, err error) {
	if info, _ := f.root.Lstat(outputDir); info == nil || !info.IsDir() {
		return nil, nil
	}
	var size int64
	entries := 0
	err = fs.WalkDir(f.root.FS(), outputDir, func(path string, entry fs.DirEntry, err error) error {
		if entries++; err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				size += info.Size()
				paths = append(paths, path)
			}
		}
		switch {
		case size > f.area.MaxBytes:
			return api.OutputTooLarge.Errorf("the command's files exceed the limit of %d bytes (--max-file-bytes)", f.area.MaxBytes).
				WithHint("ask for less, or ask the publisher to raise --max-file-bytes")
		case len(paths) > MaxFiles || entries > maxEntries:
			return api.OutputTooLarge.Errorf("the command left more than the limit of %d files", MaxFiles).WithHint("ask for one archive instead")
		}
		return nil
	})
	return paths, err
}

// Collect takes the output files out of the command's folder and lists them.
func (f *Folder) Collect() ([]api.File, error) {
	paths, err := f.listOutput()
	if err != nil {
		return nil, err
	}
	if f.attached != "" {
		paths = append(slices.DeleteFunc(paths, func(source string) bool { return source == path.Join(outputDir, f.attached) }), attachedFile)
	}
	var listed []api.File
	for i, source := range paths {
		name, fromCommand := strings.CutPrefix(source, outputDir+"/")
		if !fromCommand {
			name = f.attached
		}
		if !wire.ValidFilePath(name) {
			return nil, api.ExecutionFailed.Errorf("the command left a file named %q, which cannot be sent", name).
				WithHint("file names must be UTF-8, with no backslash or control character")
		}
		file, err := f.keep(source, name, i)
		if err != nil {
			return nil, wire.Storage(err)
		}
		listed = append(listed, file)
	}
	return listed, nil
}

func (f *Folder) keep(source, name string, number int) (api.File, error) {
	_ = f.root.Chmod(path.Dir(source), 0o700) // or a read-only folder would hold on to it
	if err := f.root.Rename(source, strconv.Itoa(number)); err != nil {
		return api.File{}, err
	}
	file, err := openRegular(f.root, strconv.Itoa(number))
	if err != nil {
		return api.File{}, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && hasOtherNames(info) {
		return f.keepCopy(file, name, number)
	}
	_ = file.Chmod(0o600)
	if f.area.Durable {
		_ = file.Sync() // some systems cannot sync a file that is open only for reading
	}
	return describe(name, io.LimitReader(file, f.area.MaxBytes))
}

// keepCopy replaces a hard link, whose mode and content are not ours.
func (f *Folder) keepCopy(linked *os.File, name string, number int) (api.File, error) {
	if err := f.root.Remove(strconv.Itoa(number)); err != nil {
		return api.File{}, err
	}
	own, err := f.root.OpenFile(strconv.Itoa(number), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return api.File{}, err
	}
	kept, err := describe(name, io.TeeReader(io.LimitReader(linked, f.area.MaxBytes), own))
	return kept, errors.Join(err, own.Sync(), own.Close())
}

// Open opens an output file by its place in Collect's list.
func (f *Folder) Open(number int) (*os.File, error) {
	area, err := os.OpenRoot(f.area.Dir)
	if err != nil {
		return nil, err
	}
	defer area.Close()
	root, err := area.OpenRoot(f.Name)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	return openRegular(root, strconv.Itoa(number))
}

// openRegular does not block on a FIFO that was swapped in.
func openRegular(root *os.Root, name string) (*os.File, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = file.Close()
		return nil, fs.ErrInvalid
	}
	return file, nil
}

// Finish removes all but the collected files.
func (f *Folder) Finish() {
	if f.root != nil {
		_ = f.root.Close()
	}
	RemoveAll(f.InputDir())
	RemoveAll(filepath.Join(f.path, changesFile))
	RemoveAll(f.OutputDir())
}

// Remove removes the folder. It does nothing on nil.
func (f *Folder) Remove() {
	if f == nil {
		return
	}
	if f.root != nil {
		_ = f.root.Close()
	}
	RemoveAll(f.path)
}
