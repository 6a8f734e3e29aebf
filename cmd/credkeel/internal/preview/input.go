// Package preview says what manifests would come to before they are applied: offline for
// validate, and against a cluster and its backends for plan.
package preview

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/admission"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
	"github.com/credkeel/credkeel/controllers"
)

// Input is what was read.
type Input struct {
	Documents  []manifest.Document
	Unreadable []*manifest.Error
	// Namespace is for objects that name none. Unless it was Given, it is only a default.
	Namespace string
	Given     bool
	// Prune is set if the input is all that there should be, and so may be empty.
	Prune *Prune
}

// object is one that the API server would accept.
type object struct {
	*manifest.Document
	stored *unstructured.Unstructured
}

// admitted is an input sorted into Credkeel's objects, what bears on them, and problems.
type admitted struct {
	server   *admission.Server
	objects  []object
	context  []object
	findings []Finding
	// ours counts Credkeel's objects, accepted or not.
	ours int
}

// admit counts the original operators' kinds as Credkeel's where they drop in.
func admit(ctx context.Context, input Input, dropIn []corev1alpha1.Kind) (*admitted, error) {
	server, err := admission.New()
	if err != nil {
		return nil, err
	}
	a := &admitted{server: server, findings: []Finding{}}
	if input.Prune != nil {
		input.Unreadable = withoutEmptyDirectories(input.Unreadable)
	}
	for _, err := range input.Unreadable {
		a.findings = append(a.findings, Finding{File: err.File, Line: err.Line, Severity: severityError, Message: err.Message})
	}
	if len(input.Documents)+len(input.Unreadable) == 0 && input.Prune == nil {
		a.findings = append(a.findings, Finding{Severity: severityError, Message: "the input holds no objects"})
	}

	kinds, declared := controllers.Kinds(), map[string]*manifest.Document{}
	for i := range input.Documents {
		document := &input.Documents[i]
		dropsIn := func(kind controllers.Kind) bool {
			return slices.Contains(dropIn, kind.Reconciler) && !kind.Original.Empty() && kind.Original.GroupKind() == document.GroupVersionKind.GroupKind()
		}
		if !admission.Concerns(document.GroupVersionKind) && !slices.ContainsFunc(kinds, dropsIn) {
			a.other(document, input.Namespace)
			continue
		}
		a.ours++
		name := describe(document, input.Namespace)
		fail := func(line int, field, message string) {
			a.findings = append(a.findings, Finding{File: document.File, Line: line, Severity: severityError, Object: name, Field: field, Message: message})
		}
		before := len(a.findings)
		for _, key := range repeatedKeys(document.Node.YNode()) {
			fail(key.Line, "", fmt.Sprintf("the key %q is written twice; keep one, or put --- between two objects", key.Value))
		}
		stored, refusals := server.Admit(ctx, document.JSON, input.Namespace, nil)
		for _, refusal := range refusals {
			fail(document.LineOf(refusal.Field), refusal.Field, refusal.Message)
		}
		if first, ok := declared[name]; ok && stored != nil {
			fail(document.Line, "", "it is also declared at "+manifest.Position(first.File, first.Line)+", and the last to be applied would win; keep one")
		} else if !ok {
			declared[name] = document
		}
		if len(a.findings) == before {
			a.objects = append(a.objects, object{Document: document, stored: stored})
		}
	}
	return a, nil
}

// other keeps Secrets, ConfigMaps and Namespaces, and points out documents that kubectl would refuse.
func (a *admitted) other(document *manifest.Document, namespace string) {
	finding := Finding{File: document.File, Line: document.Line, Severity: severityWarning}
	switch kind := document.GroupVersionKind; {
	case strings.HasPrefix(strings.ToLower(filepath.Base(document.File)), "kustomization") && kind.Group != "kustomize.toolkit.fluxcd.io" && document.Node.GetName() == "":
		finding.Message = "a kustomization is not rendered by -f; use -k " + filepath.Dir(document.File)
	case kind.Empty():
		finding.Message = "this document has no apiVersion and no kind, and is skipped"
	case kind.Kind == "" || kind.Version == "":
		finding.Severity, finding.Message = severityError, "an object needs both kind and apiVersion, which is written as group/version"
	case kind.GroupVersion() == corev1.SchemeGroupVersion && slices.Contains([]string{"Secret", "ConfigMap", "Namespace"}, kind.Kind):
		// The values of a Secret that SOPS has encrypted are not those that will be applied.
		stored := &unstructured.Unstructured{}
		if json.Unmarshal(document.JSON, &stored.Object) == nil && stored.Object["sops"] == nil {
			if kind.Kind != "Namespace" {
				stored.SetNamespace(cmp.Or(stored.GetNamespace(), namespace))
			}
			a.context = append(a.context, object{Document: document, stored: stored})
		}
		return
	default:
		return
	}
	a.findings = append(a.findings, finding)
}

// all lists the objects, followed by what bears on them.
func (a *admitted) all() (all []*unstructured.Unstructured) {
	for _, object := range slices.Concat(a.objects, a.context) {
		all = append(all, object.stored)
	}
	return all
}

func describe(document *manifest.Document, namespace string) string {
	return document.GroupVersionKind.Kind + " " + cmp.Or(document.Node.GetNamespace(), namespace) + "/" + document.Node.GetName()
}

// repeatedKeys finds the keys of which kubectl would silently keep the last.
func repeatedKeys(node *yaml.Node) (keys []*yaml.Node) {
	seen := map[string]bool{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if seen[child.Value] {
				keys = append(keys, child)
			}
			seen[child.Value] = true
		}
		keys = append(keys, repeatedKeys(child)...)
	}
	return keys
}
