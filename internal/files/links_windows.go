package files

import "io/fs"

// hasOtherNames cannot be told from a FileInfo on Windows.
func hasOtherNames(fs.FileInfo) bool { return false }
