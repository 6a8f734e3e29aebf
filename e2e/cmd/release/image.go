package main

import (
	"bytes"
	"debug/elf"
	"encoding/pem"
	"fmt"
	"io"
	"os"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

func (r *release) tag() (name.Tag, error) {
	tag, err := name.NewTag(r.image + ":" + r.version)
	if err != nil {
		return tag, fmt.Errorf("IMAGE is %q, and must be a repository with no tag, such as registry.example.com/credkeel: %w", r.image, err)
	}
	return tag, nil
}

// writeImage makes the same image as the Dockerfile, in the format of `docker save`.
func (r *release) writeImage() error {
	binary, err := os.ReadFile(r.binary)
	if err != nil {
		return err
	}
	machines := map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64}
	if program, err := elf.NewFile(bytes.NewReader(binary)); err != nil || program.Machine != machines[r.arch] {
		return fmt.Errorf("%s is not a program for linux/%s; ARCH must be amd64 or arm64", r.binary, r.arch)
	}
	files, err := archive(
		entry{name: "etc/", mode: 0o755}, entry{name: "etc/ssl/", mode: 0o755}, entry{name: "etc/ssl/certs/", mode: 0o755},
		entry{"etc/ssl/certs/ca-certificates.crt", 0o644, roots()},
		entry{"credkeel", 0o755, binary},
	)
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(files)), nil
	}, tarball.WithCompressedCaching)
	if err != nil {
		return err
	}
	image, err := mutate.ConfigFile(empty.Image, r.imageConfig())
	if err != nil {
		return err
	}
	if image, err = mutate.AppendLayers(image, layer); err != nil {
		return err
	}
	tag, err := r.tag()
	if err != nil {
		return err
	}
	var saved bytes.Buffer
	if err := tarball.Write(tag, image, &saved); err != nil {
		return err
	}
	return r.save(fmt.Sprintf("credkeel-%s-image-%s.tar", r.version, r.arch), saved.Bytes())
}

func (r *release) imageConfig() *v1.ConfigFile {
	return &v1.ConfigFile{
		OS: "linux", Architecture: r.arch, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			User:       "65532:65532",
			Entrypoint: []string{"/credkeel"},
			Labels: map[string]string{
				"org.opencontainers.image.title":    "credkeel",
				"org.opencontainers.image.version":  r.version,
				"org.opencontainers.image.licenses": "Apache-2.0",
			},
		},
	}
}

// roots are Mozilla's, as pinned in go.mod, so that no authority of the build machine gets in.
// Those that are trusted only in part are left out, since PEM cannot say so.
func roots() []byte {
	var text []byte
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}
