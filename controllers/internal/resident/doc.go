// Package resident unmaps the pages of the binary that only its start needed.
//
// Go initialises every package that is linked, such as CEL, kustomize and each group of the
// Kubernetes API, whichever command runs. Linux maps 64 KiB around each page that this touches,
// and so most of the binary stays resident. A page that is needed again comes back from the file.
package resident
