package install_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestDropInByChartAndByKustomize(t *testing.T) {
	f := begin(t)
	chart := f.template("controllers: {user: {dropIn: true}, secretdefinition: {dropIn: true}}")
	overlay := f.overlay(`
resources: [../credkeel/config/default]
components: [../credkeel/config/components/drop-in-secretdefinition, ../credkeel/config/components/drop-in-user]
`)
	for name, m := range map[string]manifest{"chart": chart, "overlay": overlay} {
		if got := settings(m.deployment().Spec.Template.Spec.Containers[0].Args)["--drop-in"]; got != "secretdefinition,user" {
			t.Errorf("the %s has --drop-in=%s", name, got)
		}
		if len(containing(m.rights(), "tuenti.io")) == 0 || len(containing(m.rights(), "k8s.aws")) > 0 {
			t.Errorf("the %s has the rights %q", name, m.rights())
		}
	}
	if diff := cmp.Diff(chart.rights(), overlay.rights()); diff != "" {
		t.Errorf("rights (-chart +overlay):\n%s", diff)
	}
	if crds := slices.Concat(containing(chart.names(), "broker.credkeel.io"), containing(chart.names(), "secrets.credkeel.io")); len(crds) > 0 {
		t.Errorf("the chart installs %q, which nothing serves", crds)
	}
}
