package wire

import (
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"relay/caller/api"
)

// Names of the parts of an upload.
const (
	RequestPart = "request"
	FilePart    = "file"
)

// TotalSize adds up the sizes of files.
func TotalSize(files []api.File) (size int64) {
	for _, file := range files {
		size += file.Size
	}
	return size
}

// ValidFileName reports whether name can only ever name an entry of one folder.
func ValidFileName(name string) bool {
	return name != "." && len(name) <= 255 && filepath.IsLocal(name) && utf8.ValidString(name) &&
		!strings.ContainsAny(name, `/\`) && !strings.ContainsFunc(name, unicode.IsControl)
}

// ValidFilePath reports whether path is valid names joined by slashes.
func ValidFilePath(path string) bool {
	for name := range strings.SplitSeq(path, "/") {
		if !ValidFileName(name) {
			return false
		}
	}
	return true
}

// FilesTooLarge is the refusal of an upload past the limit, on either side.
func FilesTooLarge(limit int64) *api.Error {
	return api.RequestTooLarge.Errorf("the files are larger than the limit of %d bytes (--max-file-bytes)", limit).
		WithHint("send less, or ask the publisher to raise --max-file-bytes")
}

// TooManyFiles is the refusal of an upload past the count, on either side.
func TooManyFiles(limit int) *api.Error {
	return api.RequestTooLarge.Errorf("there are more files than the limit of %d", limit).WithHint("send one archive instead")
}

// TakesNoFiles is the refusal of a file by a relay without --files.
func TakesNoFiles() *api.Error {
	return api.InvalidRequest.Errorf("this relay takes no files").WithHint("put the text in the request, or ask the publisher to pass --files")
}
