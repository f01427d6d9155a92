package agent

import (
	"io"
	"net/http"
	"os"
	"path/filepath"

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

func mediaTypeOf(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 512))
	return http.DetectContentType(start)
}
