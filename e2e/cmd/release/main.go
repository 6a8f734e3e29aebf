// Command release packs a built credkeel for `make image` and `make dist`. It runs at the top of
// the checkout, and needs no container engine or registry.
package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
)

// release says what is being packed.
type release struct {
	binary, version, image, os, arch, dir, helm string
}

func main() {
	var r release
	flag.StringVar(&r.binary, "binary", "", "the built credkeel")
	flag.StringVar(&r.version, "version", "", "its version, such as 1.2.3")
	flag.StringVar(&r.image, "image", "credkeel", "the image's repository")
	flag.StringVar(&r.os, "os", "linux", "the binary's operating system")
	flag.StringVar(&r.arch, "arch", "", "the binary's architecture")
	flag.StringVar(&r.dir, "dir", "dist", "where to write")
	flag.StringVar(&r.helm, "helm", "helm", "the helm program")
	flag.Parse()
	if err := r.run(flag.Arg(0)); err != nil {
		fmt.Fprintln(os.Stderr, "release:", err)
		os.Exit(1)
	}
}

func (r *release) run(command string) error {
	// It must serve both as a chart's version and as an image's tag.
	if !regexp.MustCompile(`^\d+\.\d+\.\d+(-[0-9A-Za-z.-]+)?$`).MatchString(r.version) {
		return fmt.Errorf("VERSION is %q, and must be like 1.2.3 or 1.2.3-rc.1", r.version)
	}
	if _, err := r.tag(); err != nil {
		return err
	}
	write, ok := map[string]func() error{"image": r.writeImage, "dist": r.writeDist}[command]
	if !ok {
		return fmt.Errorf("the command is %q, and must be image or dist", command)
	}
	if err := os.MkdirAll(r.dir, 0o755); err != nil {
		return err
	}
	return cmp.Or(write(), r.writeChecksums())
}
