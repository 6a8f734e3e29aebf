package compat

import (
	"fmt"
	"path/filepath"
)

// Chart compares the values of the charts in two directories, with their defaults and their schema.
func Chart(releasedDir, currentDir string) ([]string, error) {
	var b breaks
	for file, compare := range map[string]func(string, object, object){
		"values.yaml":        b.values,
		"values.schema.json": schemas{breaks: &b}.compare,
	} {
		before, err := readObject(filepath.Join(releasedDir, file))
		if err != nil {
			return nil, err
		}
		if len(before) == 0 {
			return nil, fmt.Errorf("%s in %s is empty", file, releasedDir)
		}
		after, err := readObject(filepath.Join(currentDir, file))
		if err != nil {
			return nil, err
		}
		compare(file+" ", before, after)
	}
	return b.sorted(), nil
}

func (b *breaks) values(path string, before, after object) {
	for name, was := range before {
		switch is, ok := after[name]; {
		case !ok:
			b.add(path+"."+name, "was removed")
		case len(asObject(was)) > 0 && asObject(is) != nil:
			b.values(path+"."+name, asObject(was), asObject(is))
		default:
			b.same(path+"."+name, "default", was, is)
		}
	}
}
