package manifest

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the name of the file that "-" stands for.
const Stdin = "<stdin>"

// EmptyDirectory is the message of the error for a directory without manifests.
const EmptyDirectory = "this directory holds no .yaml, .yml or .json file"

const maxFileSize = 64 << 20

// Read reads files, "-", and the .yaml, .yml and .json files anywhere below directories, hidden
// ones aside. A file named twice is read once. One bad file does not hide the others: the
// error joins an *Error for each.
func Read(paths []string, stdin io.Reader) ([]*File, error) {
	r := reader{seen: map[string]bool{}}
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case path == "-":
			r.parse(Stdin, stdin)
		case strings.Contains(path, "://"):
			r.fail(path, errors.New("URLs are not fetched; download the file, or pipe it to -f -"))
		case err != nil:
			r.fail(path, err)
		case info.IsDir():
			r.directory(path)
		default:
			r.file(path)
		}
	}
	return r.files, errors.Join(r.errs...)
}

// Documents lists the objects of several files.
func Documents(files []*File) []Document {
	var documents []Document
	for _, file := range files {
		documents = append(documents, file.Documents...)
	}
	return documents
}

type reader struct {
	seen  map[string]bool
	files []*File
	errs  []error
}

func (r *reader) directory(root string) {
	found := false
	// The separator makes the walk follow a root that is a link.
	start := root + string(filepath.Separator)
	err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			r.fail(path, err)
		case path != start && strings.HasPrefix(entry.Name(), "."):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			found = true
			r.file(path)
		}
		return nil
	})
	if err == nil && !found {
		err = errors.New(EmptyDirectory)
	}
	if err != nil {
		r.fail(root, err)
	}
}

func (r *reader) file(path string) {
	identity, err := filepath.Abs(path)
	if target, linkErr := filepath.EvalSymlinks(identity); linkErr == nil {
		identity = target
	}
	if err == nil && r.seen[identity] {
		return
	}
	r.seen[identity] = true
	file, err := os.Open(path)
	if err != nil {
		r.fail(path, err)
		return
	}
	defer file.Close()
	r.parse(path, file)
}

func (r *reader) parse(name string, source io.Reader) {
	data, err := io.ReadAll(io.LimitReader(source, maxFileSize+1))
	if len(data) > maxFileSize {
		err = errors.New("this is larger than 64 MiB; split it")
	}
	if err != nil {
		r.fail(name, err)
		return
	}
	file, err := Parse(name, data)
	r.files = append(r.files, file)
	if err != nil {
		r.errs = append(r.errs, err)
	}
}

func (r *reader) fail(name string, err error) {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	r.errs = append(r.errs, &Error{File: name, Message: err.Error()})
}
