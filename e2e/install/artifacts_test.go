package install_test

import (
	"bytes"
	"crypto/x509"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// syncsASecret has a binary from outside the checkout do the main job.
func (f fixture) syncsASecret(program, version string) {
	f.t.Helper()
	if got := f.run(nil, program, "version"); !strings.HasPrefix(got, "credkeel "+version) {
		f.t.Errorf("version prints %q, want %s", got, version)
	}
	ns := f.Namespace()
	f.Operator(harness.Binary(program), harness.Watch(ns), f.WithVault())
	definition := f.definition(ns, "app", f.PutKV(harness.Name("artifact"), map[string]any{"key": "value"}))
	f.Create(definition)
	f.WaitReady(definition)
	if data, err := f.Secret(ns, "app"); data["key"] != "value" {
		f.t.Errorf("the Secret holds %v (%v)", data, err)
	}
}

func (f fixture) openImage(path string) (v1.Image, *v1.ConfigFile) {
	f.t.Helper()
	image, err := tarball.ImageFromPath(path, nil)
	f.Must(err)
	config, err := image.ConfigFile()
	f.Must(err)
	return image, config
}

func TestArtifactsOfMake(t *testing.T) {
	f := begin(t)
	const version, repository = "1.2.3-rc.1", "registry.example.com/credkeel"
	dist, prefix := t.TempDir(), t.TempDir()
	f.run([]string{"MAKEFLAGS="}, "make", "dist", "image", "install", "VERSION=v"+version, "IMAGE="+repository, "DIST="+dist, "PREFIX="+prefix)
	artifact := func(suffix string) string { return filepath.Join(dist, "credkeel-"+version+suffix) }

	f.sub("checksums", func(f fixture) {
		if report := f.run(nil, "sh", "-c", `cd "$0" && sha256sum --check SHA256SUMS`, dist); strings.Count(report, ": OK") != 4 {
			f.t.Errorf("want four files checked, got:\n%s", report)
		}
	})
	f.sub("archive", func(f fixture) {
		dir := f.t.TempDir()
		f.run(nil, "tar", "-xzf", artifact("-linux-"+runtime.GOARCH+".tar.gz"), "-C", dir)
		f.syncsASecret(filepath.Join(dir, "credkeel"), version)
	})
	f.sub("install", func(f fixture) { f.syncsASecret(filepath.Join(prefix, "bin", "credkeel"), version) })
	f.sub("chart and manifest", func(f fixture) {
		packaged, err := f.helm(os.DevNull, "template", "credkeel", artifact(".tgz"))
		f.Must(err)
		single := f.parse(f.read(artifact("-install.yaml")))
		if want := f.kustomize("config/default").names(); !slices.Equal(single.names(), want) || single.objects[0].GetKind() != "Namespace" {
			f.t.Errorf("the manifest holds %q, want %q with the Namespace first", single.names(), want)
		}
		for _, m := range []manifest{f.parse(packaged), single} {
			if got := m.deployment().Spec.Template.Spec.Containers[0].Image; got != repository+":"+version {
				f.t.Errorf("the image is %s, want the one that was built", got)
			}
		}
	})
	f.sub("image", func(f fixture) {
		image, config := f.openImage(artifact("-image-" + runtime.GOARCH + ".tar"))
		files, err := io.ReadAll(mutate.Extract(image))
		f.Must(err)
		root := f.t.TempDir()
		f.run(nil, "tar", "-xf", f.file(string(files)), "-C", root)
		if config.Config.User != "65532:65532" {
			f.t.Errorf("the image runs as %q", config.Config.User)
		}
		if !x509.NewCertPool().AppendCertsFromPEM([]byte(f.read(root + "/etc/ssl/certs/ca-certificates.crt"))) {
			f.t.Error("the image has no CA roots")
		}
		program, err := elf.Open(root + config.Config.Entrypoint[0])
		f.Must(err)
		defer program.Close()
		if program.Section(".interp") != nil {
			f.t.Error("the binary needs a dynamic linker, which the image lacks")
		}
		f.syncsASecret(root+config.Config.Entrypoint[0], version)
		f.checkDockerfile(config.Config)
	})
}

// checkDockerfile stands in for building it, which takes a container engine.
func (f fixture) checkDockerfile(config v1.Config) {
	entrypoint, _ := json.Marshal(config.Entrypoint)
	dockerfile := f.read("Dockerfile")
	if len(config.Cmd) > 0 || strings.Contains(dockerfile, "\nCMD") {
		f.t.Error("a default argument would keep a Deployment of secrets-manager that passes none from working")
	}
	want := []string{"USER " + config.User, "ENTRYPOINT " + string(entrypoint), "golang:" + submatches(`(?m)^go (\d+\.\d+)`, f.read("go.mod"))[0]}
	for _, dir := range submatches(`(?m)^github.com/credkeel/credkeel/(\w+)`, f.run(nil, "go", "list", "-deps", "./cmd/credkeel")) {
		want = append(want, "COPY "+dir+" "+dir)
	}
	for _, line := range want {
		if !strings.Contains(dockerfile, line) {
			f.t.Errorf("the Dockerfile lacks %q", line)
		}
	}
}

// A bare ELF header stands in for the binary, since cross-compiling takes minutes.
func TestAnImageIsForItsBinarysArchitecture(t *testing.T) {
	f := begin(t)
	var program bytes.Buffer
	header := elf.Header64{Machine: uint16(elf.EM_AARCH64), Version: uint32(elf.EV_CURRENT)}
	copy(header.Ident[:], append([]byte(elf.ELFMAG), byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)))
	f.Must(binary.Write(&program, binary.LittleEndian, header))
	dir := t.TempDir()
	pack := func(arch string) error {
		_, err := f.try(nil, "go", "run", "./e2e/cmd/release", "-binary="+f.file(program.String()), "-version=1.0.0", "-arch="+arch, "-dir="+dir, "image")
		return err
	}
	f.Must(pack("arm64"))
	if _, config := f.openImage(dir + "/credkeel-1.0.0-image-arm64.tar"); config.OS != "linux" || config.Architecture != "arm64" {
		t.Errorf("the image is for %s/%s", config.OS, config.Architecture)
	}
	if err := pack("amd64"); err == nil || !strings.Contains(err.Error(), "not a program for linux/amd64") {
		t.Errorf("packing an arm64 binary for amd64: got %v", err)
	}
}

func TestGoInstallFromAGitURL(t *testing.T) {
	f := begin(t)
	repository, bin := t.TempDir(), t.TempDir()
	// Git is pointed at a snapshot of the working tree, and may use no network protocol. The
	// fixed dates give an unchanged tree the same version, which Go's caches then serve.
	env := []string{
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_DATE=2026-01-01T00:00:00Z", "GIT_COMMITTER_DATE=2026-01-01T00:00:00Z",
		"GIT_CONFIG_GLOBAL=" + f.file(fmt.Sprintf("[user]\nname = test\nemail = test@example.com\n[url \"file://%s\"]\ninsteadOf = https://github.com/credkeel/credkeel\n", repository)),
	}
	git := func(args ...string) string {
		return f.run(env, "git", append([]string{"--git-dir=" + repository, "--work-tree=."}, args...)...)
	}
	f.run(env, "git", "init", "--bare", "--initial-branch=main", repository)
	git("add", "--all")
	git("commit", "--message=Snapshot")
	commit := strings.TrimSpace(git("rev-parse", "HEAD"))

	f.run(append(env, "GOPRIVATE=github.com/credkeel", "GOBIN="+bin, "CGO_ENABLED=0"),
		"go", "install", "-C", bin, "-trimpath", "-ldflags=-s -w", "github.com/credkeel/credkeel/cmd/credkeel@"+commit)
	f.syncsASecret(filepath.Join(bin, "credkeel"), "v0.0.0-20260101000000-"+commit[:12])
}
