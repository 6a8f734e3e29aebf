// Package config gives the command line the manifests that Credkeel is installed from, so that
// what it checks against is what is shipped.
package config

import (
	"embed"
	"io/fs"
)

//go:embed crd rbac
var files embed.FS

// Files holds the directories crd and rbac.
func Files() fs.FS { return files }
