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
resources: [../credkeel/config/base]
components: [../credkeel/config/components/group, ../credkeel/config/components/drop-in-secretdefinition, ../credkeel/config/components/drop-in-user]
`)
	for name, m := range map[string]manifest{"chart": chart, "overlay": overlay} {
		flags := settings(m.deployment().Spec.Template.Spec.Containers[0].Args)
		if flags["--drop-in"] != "secretdefinition,user" || flags["--controllers"] != "group,secretdefinition,user" {
			t.Errorf("the %s has the flags %v", name, flags)
		}
		if len(containing(m.rights(), "tuenti.io")) == 0 || len(containing(m.rights(), "k8s.aws")) > 0 {
			t.Errorf("the %s has the rights %q", name, m.rights())
		}
	}
	if diff := cmp.Diff(chart.rights(), overlay.rights()); diff != "" {
		t.Errorf("rights (-chart +overlay):\n%s", diff)
	}
	installed := slices.Concat(chart.names(), chart.rights())
	if unused := slices.Concat(containing(installed, "broker.credkeel.io"), containing(installed, "secrets.credkeel.io")); len(unused) > 0 {
		t.Errorf("the chart installs %q, which nothing serves", unused)
	}
}
