package main

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/credkeel/credkeel/controllers"
)

func source(files map[string]string) fstest.MapFS {
	tree := fstest.MapFS{}
	for path, marker := range files {
		tree[path] = &fstest.MapFile{Data: []byte("package x\n// " + markerPrefix + marker + "\n")}
	}
	return tree
}

func TestMarkersGoToTheirFeatureAndRole(t *testing.T) {
	second := controllers.Kind{Reconciler: "User"}
	second.Group, second.Kind = "broker.credkeel.io", "Second"
	c, err := readMarkers(source(map[string]string{
		"controllers/internal/second/a.go":       `groups="",resources=services,verbs=get`,
		"controllers/run.go":                     `groups="",resources=configmaps,verbs=get,namespace=credkeel-system`,
		"controllers/internal/backend/a.go":      `groups=credkeel.io,resources=backends,verbs=list`,
		"controllers/internal/user/deep/a.go":    `groups=broker.credkeel.io,resources=users;users/status,verbs=patch`,
		"controllers/internal/user/secret.go":    `groups="",resources=secrets,verbs=create`,
		"controllers/internal/user/optional.go":  `groups=apps,resources=deployments,verbs=patch,roleName=restart`,
		"controllers/internal/user/user_test.go": `groups=apps,resources=daemonsets,verbs=patch`,
	}), append(controllers.Kinds(), second))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, feature := range sortedKeys(c) {
		for _, role := range sortedKeys(c[feature]) {
			for _, rule := range c[feature][role] {
				got = append(got, fmt.Sprint(feature, " ", role, " ", rule.Resources, rule.Verbs))
			}
		}
	}
	want := []string{
		"core operator [configmaps] [get]",
		"core tenant [backends] [list]",
		"core view [backends] [get list watch]",
		"drop-in-user tenant [secrets] [create]",
		"restart tenant [deployments] [patch]",
		"user edit [users] [create update patch delete deletecollection]",
		"user tenant [services] [get]",
		"user tenant [users users/status] [patch]",
		"user tenant [secrets] [create]",
		"user view [users] [get list watch]",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// A misspelled namespace would otherwise widen a right to the whole cluster.
func TestABadMarkerIsRefusedWithItsPlace(t *testing.T) {
	for _, marker := range []string{
		`groups="",resources=secrets,verbs=get,namespaces=credkeel-system`,
		`groups="",resources=secrets,verbs=get,namespace=other`,
		`groups="",resources=secrets`,
		`groups=broker.credkeel.io,resources=users,verbs=get`,
	} {
		if _, err := readMarkers(source(map[string]string{"controllers/a.go": marker}), controllers.Kinds()); err == nil || !strings.Contains(err.Error(), "controllers/a.go:2") {
			t.Errorf("%s: got %v, want an error with the file and line", marker, err)
		}
	}
}
