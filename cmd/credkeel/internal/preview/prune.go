package preview

import (
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/credkeel/credkeel/cmd/credkeel/internal/manifest"
	"github.com/credkeel/credkeel/controllers"
)

// Prune is what --prune, --selector and --all-namespaces say.
type Prune struct {
	Selector      labels.Selector
	AllNamespaces bool
}

// withoutEmptyDirectories drops their errors: to a prune, a directory without manifests says that none is left.
func withoutEmptyDirectories(unreadable []*manifest.Error) []*manifest.Error {
	return slices.DeleteFunc(slices.Clone(unreadable), func(err *manifest.Error) bool { return err.Message == manifest.EmptyDirectory })
}

// pruning returns where live objects count, or nil if the input cannot show what it lacks. A
// namespace that is only the context's default counts if one of Credkeel's objects falls into it.
func (a *admitted) pruning(input Input) (*controllers.Pruning, error) {
	if slices.ContainsFunc(a.findings, func(f Finding) bool { return f.Severity == severityError }) {
		a.findings = append(a.findings, Finding{Severity: severityWarning, Message: "what --prune would delete is not shown until the input has no errors, since they may hide objects"})
		return nil, nil
	}
	pruning := &controllers.Pruning{Selector: input.Prune.Selector}
	if input.Prune.AllNamespaces {
		return pruning, nil
	}
	var namespaces []string
	if input.Given {
		namespaces = append(namespaces, input.Namespace)
	}
	for _, document := range input.Documents {
		if namespace := document.Node.GetNamespace(); namespace != "" {
			namespaces = append(namespaces, namespace)
		}
	}
	for _, object := range a.objects {
		namespaces = append(namespaces, object.stored.GetNamespace())
	}
	if len(namespaces) == 0 {
		return nil, errors.New("the input names no namespace to prune; give one with -n, or use --all-namespaces")
	}
	pruning.Namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces)))
	return pruning, nil
}
