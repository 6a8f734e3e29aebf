package compat

import (
	"fmt"
	"path/filepath"
)

// CRDs compares the CRDs in the subdirectories of two directories.
func CRDs(releasedDir, currentDir string) ([]string, error) {
	released, err := readCRDs(releasedDir)
	if err != nil {
		return nil, err
	}
	current, err := readCRDs(currentDir)
	if err != nil {
		return nil, err
	}
	var b breaks
	for name, before := range released {
		if after, ok := current[name]; ok {
			b.crd(name, before, after)
		} else {
			b.add(name, "was removed")
		}
	}
	return b.sorted(), nil
}

// readCRDs returns each CRD's spec by its name.
func readCRDs(dir string) (map[string]object, error) {
	paths, err := filepath.Glob(filepath.Join(dir, "*", "*.yaml"))
	if err != nil {
		return nil, err
	}
	specs := map[string]object{}
	for _, path := range paths {
		manifest, err := readObject(path)
		if err != nil {
			return nil, err
		}
		if manifest["kind"] == "CustomResourceDefinition" {
			specs[fmt.Sprint(asObject(manifest["metadata"])["name"])] = asObject(manifest["spec"])
		}
	}
	if len(specs) == 0 {
		return nil, fmt.Errorf("there is no CRD below %s", dir)
	}
	return specs, nil
}

func (b *breaks) crd(name string, before, after object) {
	for _, key := range keys(before, after) {
		switch was, is := before[key], after[key]; key {
		case "names":
			for role, names := range asObject(was) {
				b.kept(name, role, names, asObject(is)[role])
			}
		case "versions":
			versions := byName(is)
			for version, content := range byName(was) {
				b.version(fmt.Sprint(name, "/", version), content, versions[version])
			}
		default:
			b.same(name, key, was, is)
		}
	}
}

func (b *breaks) version(name string, before, after object) {
	if after == nil {
		b.add(name, "was removed")
		return
	}
	for _, key := range keys(before, after) {
		switch was, is := before[key], after[key]; key {
		case "deprecated", "deprecationWarning":
		case "schema":
			schemas{breaks: b, pruned: true}.compare(name+" ", asObject(asObject(was)["openAPIV3Schema"]), asObject(asObject(is)["openAPIV3Schema"]))
		case "additionalPrinterColumns":
			columns := byName(is)
			for column := range byName(was) {
				if columns[column] == nil {
					b.add(name, "lost the column %s", column)
				}
			}
		case "selectableFields":
			b.kept(name, key, was, is)
		default:
			b.same(name, key, was, is)
		}
	}
}

func (b *breaks) kept(where, what string, before, after any) {
	for _, item := range missing(before, after) {
		b.add(where, "%s lost %s", what, show(item))
	}
}
