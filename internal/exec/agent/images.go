package agent

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"relay/internal/engine"
)

// Models refuse a request with larger or more images, and then every later turn of its thread.
const (
	maxImageBytes  = 5 << 20 * 3 / 4
	maxImagesBytes = 12 << 20
	maxImages      = 20
)

// image is an attached file that a model can look at.
type image struct{ path, mediaType string }

// attachedImages goes by content, as a name may mislead. Any other file is only named in the prompt.
func attachedImages(job *engine.Job) (images []image) {
	if job.Folder == nil {
		return nil
	}
	room := int64(maxImagesBytes)
	for _, file := range job.Folder.Inputs {
		if file.Size > min(maxImageBytes, room) || len(images) == maxImages {
			continue
		}
		path := filepath.Join(job.Folder.InputDir(), file.Name)
		switch mediaType := mediaTypeOf(path); mediaType {
		case "image/png", "image/jpeg", "image/gif", "image/webp":
			images, room = append(images, image{path, mediaType}), room-file.Size
		}
	}
	return images
}

// copyImages returns a folder in scratch, and the images in it under names of relay's own.
// The CLIs go by extension, and would read a caller's commas and wildcards as syntax.
func (t turn) copyImages() (folder string, paths []string, err error) {
	if len(t.images) == 0 {
		return "", nil, nil
	}
	folder = filepath.Join(t.scratch, "images")
	if err := os.Mkdir(folder, 0o700); err != nil {
		return "", nil, err
	}
	for i, image := range t.images {
		path := filepath.Join(folder, fmt.Sprintf("%02d.%s", i+1, strings.TrimPrefix(image.mediaType, "image/")))
		content, err := os.ReadFile(image.path)
		if err == nil {
			err = os.WriteFile(path, content, 0o600)
		}
		if err != nil {
			return "", nil, err
		}
		paths = append(paths, path)
	}
	return folder, paths, nil
}

func mediaTypeOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 512))
	return http.DetectContentType(start)
}
