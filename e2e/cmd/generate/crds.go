package main

import (
	"fmt"
	"os"
	"path/filepath"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const crdDir = "config/crd/bases"

type crd struct {
	apiextensionsv1.CustomResourceDefinition

	file string
	text []byte
}

func (c *crd) schema() *apiextensionsv1.JSONSchemaProps {
	return c.Spec.Versions[0].Schema.OpenAPIV3Schema
}

func readCRDs() ([]crd, error) {
	paths, err := filepath.Glob(crdDir + "/*.yaml")
	if err != nil || len(paths) == 0 {
		return nil, fmt.Errorf("%s holds no CRD; run `make generate` at the top of the checkout", crdDir)
	}
	crds := make([]crd, len(paths))
	for i, path := range paths {
		c := &crds[i]
		c.file = filepath.Base(path)
		if c.text, err = os.ReadFile(path); err != nil {
			return nil, err
		}
		if err := yaml.Unmarshal(c.text, &c.CustomResourceDefinition); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return crds, nil
}

// crds lists the CRDs for kustomize, and copies each into the chart under the feature that needs it.
func (out output) crds(crds []crd) error {
	var resources []string
	for _, c := range crds {
		feature, ok := featureOfGroup(c.Spec.Group)
		if !ok {
			return fmt.Errorf("no reconciler is known for the API group %s; add its kind to controllers/kinds.go", c.Spec.Group)
		}
		out[chartDir+"files/crds/"+feature+"/"+c.file] = append(fmt.Appendf(nil, "# "+notice+"\n", crdDir), c.text...)
		resources = append(resources, "bases/"+c.file)
	}
	return out.yaml("config/crd/kustomization.yaml", crdDir, object{
		"apiVersion": "kustomize.config.k8s.io/v1beta1",
		"kind":       "Kustomization",
		"resources":  resources,
		// Pruning a CRD would delete every object of its kind.
		"commonAnnotations": object{
			"argocd.argoproj.io/sync-options":   "Prune=false,Delete=false",
			"kustomize.toolkit.fluxcd.io/prune": "disabled",
		},
	})
}
