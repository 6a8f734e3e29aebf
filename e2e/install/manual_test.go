package install_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// blocks returns the fenced blocks of one language between a page's heading and its next one.
func (f fixture) blocks(page, heading, language string) []string {
	f.t.Helper()
	_, section, _ := strings.Cut(f.read("docs/"+page), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	var blocks []string
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(section, -1) {
		blocks = append(blocks, match[1])
	}
	if len(blocks) == 0 {
		f.t.Fatalf("%s has no %s block under %q", page, language, heading)
	}
	return blocks
}

// commands returns the shell commands under some headings of a page.
func (f fixture) commands(page string, headings ...string) string {
	f.t.Helper()
	var blocks []string
	for _, heading := range headings {
		blocks = append(blocks, f.blocks(page, heading, "sh")...)
	}
	return strings.Join(blocks, "")
}

// shell runs a script in dir as the cluster's administrator, and fails at its first failing command.
func (f fixture) shell(dir, script string) {
	f.t.Helper()
	env := []string{
		"PATH=" + filepath.Dir(f.Tool("kubectl")) + ":" + os.Getenv("PATH"),
		"KUBECONFIG=" + f.Stack.Kubernetes.Kubeconfig, "HOME=" + f.t.TempDir(),
	}
	f.run(env, "sh", "-euc", "cd \"$0\"\n"+script, dir)
}
