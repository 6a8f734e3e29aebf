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
	for _, module := range []string{"e2e/tools", "e2e/tools/etcd"} {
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
		fmt.Fprintf(out, "==> Building %s (once; up to a few minutes)\n", tool.name)
		cmd := goCommand(ctx, tool.dir, "build", "-trimpath", "-ldflags=-s -w", "-o", c.Bin(tool.name), tool.pkg)
		cmd.Stdout, cmd.Stderr = out, out
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("building %s: %w", tool.name, err)
		}
		return nil
	})
}

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "GOWORK=off", "CGO_ENABLED=0", "GOOS=", "GOARCH=")
	return cmd
}
