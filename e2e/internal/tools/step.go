package tools

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
)

// step tells out in one line what cmd does, and runs it. What cmd prints goes to the tool's log,
// and into the error if it fails.
func (c Cache) step(out io.Writer, tool, title string, cmd *exec.Cmd) error {
	fmt.Fprintln(out, "==>", title)
	path := filepath.Join(c.Dir, "logs", tool+".log")
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	log, err := os.Create(path)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Run(); err != nil {
		printed, _ := os.ReadFile(path) // The failure matters more.
		return fmt.Errorf("installing %s failed (%w), and %s says:\n%s", tool, err, path, printed)
	}
	return nil
}
