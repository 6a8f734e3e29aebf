package scope

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func decodeNames(body string) (names []string, page metav1.ListMeta, err error) {
	page, err = decodeList(strings.NewReader(body), source{example: &metav1.PartialObjectMetadata{}}.newObject,
		func(object client.Object) { names = append(names, object.GetName()) })
	return names, page, err
}

const (
	listedItems    = `"items":[{"metadata":{"name":"a"}},{"metadata":{"name":"b"}}]`
	listedMetadata = `"metadata":{"resourceVersion":"7","continue":"next"}`
)

func TestAListIsReadInAnyOrderOfItsFields(t *testing.T) {
	for body, want := range map[string][]string{
		`{"kind":"List",` + listedMetadata + `,` + listedItems + `}`: {"a", "b"},
		`{` + listedItems + `,"kind":"List",` + listedMetadata + `}`: {"a", "b"},
		`{"items":[],` + listedMetadata + `}`:                        nil,
		`{"items":null,` + listedMetadata + `}`:                      nil,
	} {
		names, page, err := decodeNames(body)
		if err != nil || !cmp.Equal(want, names) || page.ResourceVersion != "7" || page.Continue != "next" {
			t.Errorf("%s gives %q, %+v, %v", body, names, page, err)
		}
	}
}

// A list that passed for whole would have its missing objects taken for deleted.
func TestAListThatIsCutShortIsAnError(t *testing.T) {
	body := `{` + listedMetadata + `,` + listedItems + `}`
	for length := range len(body) {
		if names, _, err := decodeNames(body[:length]); err == nil {
			t.Errorf("%s gives %q", body[:length], names)
		}
	}
}
