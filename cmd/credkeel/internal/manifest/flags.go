package manifest

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"
)

// Flags are kubectl's -f and -k.
type Flags struct {
	// Files are the paths given to -f.
	Files          []string
	kustomizations []string
}

// Register adds the flags to a command, with their completion.
func (f *Flags) Register(command *cobra.Command) {
	set := command.Flags()
	set.StringArrayVarP(&f.Files, "filename", "f", nil, "a file, a directory with all below it, or - for standard input; may be repeated")
	set.StringArrayVarP(&f.kustomizations, "kustomize", "k", nil, "a directory with a kustomization, rendered from local files alone; may be repeated")
	set.BoolP("recursive", "R", true, "accepted for kubectl's sake: directories are always read in full")
	cobra.CheckErr(errors.Join(set.MarkHidden("recursive"), command.MarkFlagFilename("filename", "yaml", "yml", "json"), command.MarkFlagDirname("kustomize")))
}

// Args is a command's Args. Arguments count as more files after -f, which is what the shell
// makes of -f *.yaml.
func (f *Flags) Args(_ *cobra.Command, args []string) error {
	switch {
	case len(f.Files) == 0 && len(args) > 0:
		return fmt.Errorf("put -f or -k before %q", args[0])
	case len(f.Files)+len(f.kustomizations) == 0:
		return errors.New("name the manifests with -f FILE, -f DIR, -f - or -k DIR")
	}
	f.Files = append(f.Files, args...)
	return nil
}

// Documents reads all that the flags name. What could be read is returned beside the errors.
func (f *Flags) Documents(stdin io.Reader) ([]Document, []*Error) {
	files, err := Read(f.Files, stdin)
	documents, errs := Documents(files), flatten(err)
	for _, dir := range f.kustomizations {
		rendered, err := Kustomize(dir)
		documents, errs = append(documents, rendered...), append(errs, flatten(err)...)
	}
	return documents, errs
}

func flatten(err error) (errs []*Error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			errs = append(errs, flatten(err)...)
		}
	} else if one, ok := errors.AsType[*Error](err); ok {
		errs = append(errs, one)
	}
	return errs
}
