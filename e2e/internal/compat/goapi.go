package compat

import (
	"context"
	"fmt"
	"go/importer"
	"go/token"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/exp/apidiff"
)

// GoAPI compares every package that other modules can import from the modules in two directories.
func GoAPI(ctx context.Context, releasedDir, currentDir string) ([]string, error) {
	before, err := loadModule(ctx, releasedDir)
	if err != nil {
		return nil, err
	}
	after, err := loadModule(ctx, currentDir)
	if err != nil {
		return nil, err
	}
	var b breaks
	for _, change := range apidiff.ModuleChanges(before, after).Changes {
		if !change.Compatible {
			b = append(b, change.Message)
		}
	}
	b.same("go.mod", "module", before.Path, after.Path)
	return b.sorted(), nil
}

// loadModule reads the types from what the compiler wrote, which the build cache holds already.
func loadModule(ctx context.Context, dir string) (*apidiff.Module, error) {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, "go", "list", "-trimpath", "-buildvcs=false", "-export",
		"-f", "{{if and .GoFiles (ne .Name `main`)}}{{.Module.Path}} {{.ImportPath}} {{.Export}}{{end}}", "./...")
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), "GOWORK=", "CGO_ENABLED=0")
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("compiling %s: %w\n%s", dir, err, &stderr)
	}

	module, files := &apidiff.Module{}, map[string]string{}
	for line := range strings.Lines(string(out)) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		if !slices.Contains(strings.Split(fields[1], "/"), "internal") {
			module.Path, files[fields[1]] = fields[0], fields[2]
		}
	}
	if len(files) == 0 {
		return nil, fmt.Errorf("%s has no package to import", dir)
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	for path := range files {
		pkg, err := compiled.Import(path)
		if err != nil {
			return nil, err
		}
		module.Packages = append(module.Packages, pkg)
	}
	return module, nil
}
