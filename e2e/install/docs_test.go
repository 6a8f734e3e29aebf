package install_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	strictjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers"
)

// dryRun has the API server judge each object, in a namespace that exists. It leaves out CRDs, which
// the lifecycle tests install, and the Prometheus Operator's kinds, which this cluster lacks.
func (f fixture) dryRun(m manifest) {
	f.t.Helper()
	namespace := f.Namespace()
	for _, object := range m.objects {
		if object.GetKind() == "CustomResourceDefinition" || object.GroupVersionKind().Group == "monitoring.coreos.com" {
			continue
		}
		object := object.DeepCopy()
		object.SetNamespace(namespace)
		if err := f.Client.Create(f.Context(), object, client.DryRunAll, client.FieldValidation("Strict")); err != nil {
			f.t.Errorf("%s %s: %v", object.GetKind(), object.GetName(), err)
		}
	}
}

func TestEverySampleIsAccepted(t *testing.T) {
	f := begin(t)
	for _, path := range f.glob("config/samples/*.yaml") {
		f.sub(filepath.Base(path), func(f fixture) { f.dryRun(f.parse(f.read(path))) })
	}
}

func (f fixture) pages() []string {
	top, err := filepath.Glob(filepath.Join(f.Root, "*.md"))
	f.Must(err)
	return append(append(top, f.glob("docs/*.md")...), f.glob("docs/*/*.md")...)
}

// docs/development.md says how each sort of block is written.
func TestEveryManifestInTheManualIsAccepted(t *testing.T) {
	f := begin(t)
	blocks := regexp.MustCompile("(?ms)^ *```(ya?ml|json)( foreign)?\n(.*?)^ *```|<<'?EOF'?\n(apiVersion.*?)^EOF")
	checked := 0
	for _, path := range f.pages() {
		text := f.read(path)
		for _, at := range blocks.FindAllStringSubmatchIndex(text, -1) {
			match := blocks.FindStringSubmatch(text[at[0]:at[1]])
			language, foreign, block := match[1], match[2] != "", match[3]+match[4]
			checked++
			f.sub(fmt.Sprintf("%s:%d", filepath.Base(path), strings.Count(text[:at[0]], "\n")+1), func(f fixture) {
				switch {
				case language == "json":
					f.Must(json.Unmarshal([]byte(block), new(any)))
				case foreign:
					f.Must(yaml.UnmarshalStrict([]byte(block), new(any)))
				case strings.HasPrefix(block, "# values.yaml"):
					f.dryRun(f.template(block))
				case strings.HasPrefix(block, "# kustomization.yaml"):
					f.dryRun(f.overlay(block))
				case strings.Contains(block, "apiVersion:"):
					f.dryRun(f.parse(block))
				default:
					f.Must(fitsTheAPI(block))
				}
			})
		}
	}
	if checked == 0 {
		t.Error("the manual holds no manifest")
	}
}

func TestAFragmentWithATypoIsNoticed(t *testing.T) {
	if err := errors.Join(fitsTheAPI("auth: {token: {secretRef: {name: x}}}"), fitsTheAPI("- namespaces: [shop]")); err != nil {
		t.Error(err)
	}
	if fitsTheAPI("auth: {token: {secretref: {name: x}}}") == nil {
		t.Error("a misspelled field was accepted")
	}
}

// fitsTheAPI reports whether a fragment decodes into a kind, or into some part of one.
func fitsTheAPI(fragment string) error {
	data, err := yaml.YAMLToJSONStrict([]byte(fragment))
	if err != nil {
		return err
	}
	scheme, err := controllers.NewScheme()
	if err != nil {
		return err
	}
	types := []reflect.Type{reflect.TypeFor[corev1alpha1.Backend]()}
	for _, kind := range controllers.Kinds() {
		types = append(types, scheme.AllKnownTypes()[kind.GroupVersionKind])
	}
	for i := 0; i < len(types); i++ {
		if unknown, err := strictjson.UnmarshalStrict(data, reflect.New(types[i]).Interface()); err == nil && len(unknown) == 0 {
			return nil
		}
		switch part := types[i]; part.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			types = append(types, part.Elem())
		case reflect.Struct:
			for field := range part.Fields() {
				// A free-form field, such as a policy's definition, would take any fragment.
				if strings.Contains(part.PkgPath(), "credkeel") && field.Type != reflect.TypeFor[runtime.RawExtension]() && !slices.Contains(types, field.Type) {
					types = append(types, field.Type)
				}
			}
		}
	}
	return errors.New("no part of any kind has these fields; another project's YAML is fenced as `yaml foreign`")
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) []string {
	var names []string
	prose := regexp.MustCompile("(?ms)^ *```.*?^ *```").ReplaceAllString(page, "")
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(prose, -1) {
		name := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}

func TestTheManualLinksToWhatExists(t *testing.T) {
	f := begin(t)
	for _, path := range f.pages() {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(f.read(path), -1) {
			target, heading := filepath.Join(filepath.Dir(path), cmp.Or(link[1], filepath.Base(path))), link[2]
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", filepath.Base(path), link[1])
			} else if heading != "" && !slices.Contains(anchors(f.read(target)), heading) {
				t.Errorf("%s links to #%s, which is no heading of %s", filepath.Base(path), heading, filepath.Base(target))
			}
		}
	}
}

func TestTheIndexNamesEveryPage(t *testing.T) {
	f := begin(t)
	index := f.read("docs/README.md")
	for _, path := range f.glob("docs/*/*.md") {
		if page := filepath.Base(filepath.Dir(path)) + "/" + filepath.Base(path); !strings.Contains(index, "]("+page) {
			t.Errorf("docs/README.md leaves out %s", page)
		}
	}
}
