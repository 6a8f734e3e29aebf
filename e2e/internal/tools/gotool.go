package tools

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
)

// goTool is one tool directive of a go.mod under e2e/tools.
type goTool struct{ name, pkg, dir string }

func (c Cache) goTools(ctx context.Context) ([]goTool, error) {
	var tools []goTool
	for _, module := range []string{"e2e/tools", "e2e/tools/etcd", "e2e/tools/promtool"} {
		dir := filepath.Join(c.Root, module)
		out, err := goCommand(ctx, dir, "mod", "edit", "-json").Output()
		if err != nil {
			return nil, fmt.Errorf("reading %s/go.mod: %w", module, err)
		}
		var mod struct{ Tool []struct{ Path string } }
		if err := json.Unmarshal(out, &mod); err != nil {
			return nil, fmt.Errorf("reading %s/go.mod: %w", module, err)
		}
		for _, tool := range mod.Tool {
			name := path.Base(tool.Path)
			if tool.Path == "go.etcd.io/etcd/server/v3" {
				name = "etcd"
			}
			tools = append(tools, goTool{name: name, pkg: tool.Path, dir: dir})
		}
	}
	return tools, nil
}

func (c Cache) build(ctx context.Context, out io.Writer, tool goTool) error {
	pin, err := os.ReadFile(filepath.Join(tool.dir, "go.mod"))
	if err != nil {
		return err
	}
	return c.once(tool.name, string(pin), c.Bin(tool.name), func() error {
		// The tag leaves out promtool's service discovery, whose cloud SDKs are most of its source.
		cmd := goCommand(ctx, tool.dir, "build", "-trimpath", "-tags=remove_all_sd", "-ldflags=-s -w", "-o", c.Bin(tool.name), tool.pkg)
		// What is there may be a link to someone else's program.
		if err := os.RemoveAll(c.Bin(tool.name)); err != nil {
			return err
		}
		return c.step(out, tool.name, "Building "+tool.name+" (once; up to a few minutes)", cmd)
	})
}

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0", "GOOS=", "GOARCH=")
	return cmd
}
