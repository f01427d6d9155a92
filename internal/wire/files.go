package wire

import (
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Names of the parts of an upload.
const (
	RequestPart = "request"
	FilePart    = "file"
)

// File describes a file of a run.
type File struct {
	// Name is relative, with slashes between folders.
	Name   string `json:"name"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// TotalSize adds up the sizes of files.
func TotalSize(files []File) (size int64) {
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
func FilesTooLarge(limit int64) *Error {
	return RequestTooLarge.Errorf("the files are larger than the limit of %d bytes (--max-file-bytes)", limit).
		WithHint("send less, or ask the publisher to raise --max-file-bytes")
}

// TooManyFiles is the refusal of an upload past the count, on either side.
func TooManyFiles(limit int) *Error {
	return RequestTooLarge.Errorf("there are more files than the limit of %d", limit).WithHint("send one archive instead")
}

// TakesNoFiles is the refusal of a file by a relay without --files.
func TakesNoFiles() *Error {
	return InvalidRequest.Errorf("this relay takes no files").WithHint("put the text in the request, or ask the publisher to pass --files")
}
