// Package admission gives the API server's verdict on an object without a cluster. It runs the
// API server's own validation code on the CRDs that Credkeel ships.
package admission

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/credkeel/credkeel/config"
)

// A Server stands in for an API server with Credkeel's CRDs installed.
type Server struct {
	crds  []*apiextensionsv1.CustomResourceDefinition
	kinds map[schema.GroupVersionKind]func() (*rules, error)
}

// rules are the compiled schema of one kind.
type rules struct {
	structural *structuralschema.Structural
	schema     validation.SchemaValidator
	cel        *cel.Validator
}

// New reads the CRDs. A kind's rules are compiled when they are first needed.
func New() (*Server, error) {
	paths, err := fs.Glob(config.Files(), "crd/*/*.*_*.yaml")
	if err != nil {
		return nil, err
	}
	s := &Server{kinds: map[schema.GroupVersionKind]func() (*rules, error){}}
	for _, path := range paths {
		crd := &apiextensionsv1.CustomResourceDefinition{}
		data, err := fs.ReadFile(config.Files(), path)
		if err == nil {
			err = yaml.Unmarshal(data, crd)
		}
		if err != nil {
			return nil, fmt.Errorf("reading the built-in %s: %w", path, err)
		}
		s.crds = append(s.crds, crd)
		for _, version := range crd.Spec.Versions {
			kind := schema.GroupVersionKind{Group: crd.Spec.Group, Version: version.Name, Kind: crd.Spec.Names.Kind}
			s.kinds[kind] = sync.OnceValues(func() (*rules, error) { return compile(version.Schema.OpenAPIV3Schema) })
		}
	}
	return s, nil
}

func compile(written *apiextensionsv1.JSONSchemaProps) (*rules, error) {
	var props apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(written, &props, nil); err != nil {
		return nil, err
	}
	structural, err := structuralschema.NewStructural(&props)
	if err != nil {
		return nil, err
	}
	validator, _, err := validation.NewSchemaValidator(&props)
	return &rules{structural: structural, schema: validator, cel: cel.NewValidator(structural, true, celconfig.PerCallLimit)}, err
}

// CRD returns the definition of a kind, or nil.
func (s *Server) CRD(kind schema.GroupKind) *apiextensionsv1.CustomResourceDefinition {
	for _, crd := range s.crds {
		if crd.Spec.Group == kind.Group && crd.Spec.Names.Kind == kind.Kind {
			return crd
		}
	}
	return nil
}

// Concerns reports whether an object is meant to be of one of Credkeel's own kinds, even if
// its apiVersion or kind is misspelt.
func Concerns(kind schema.GroupVersionKind) bool {
	return strings.Contains(strings.ToLower(kind.GroupVersion().String()), "credkeel")
}

// unknown explains a kind that is not served.
func (s *Server) unknown(kind schema.GroupVersionKind) Refusal {
	var names []string
	for known := range s.kinds {
		if !Concerns(known) {
			continue
		}
		if strings.EqualFold(known.Kind, kind.Kind) {
			return Refusal{Field: "apiVersion", Message: fmt.Sprintf("no such kind is served; write apiVersion: %s and kind: %s", known.GroupVersion(), known.Kind)}
		}
		names = append(names, known.Kind)
	}
	slices.Sort(names)
	return Refusal{Field: "kind", Message: "no such kind is served; Credkeel's are " + strings.Join(names, ", ")}
}
