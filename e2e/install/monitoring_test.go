package install_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	vault "github.com/hashicorp/vault/api"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
)

const alertsFile = "config/monitoring/alerts.yaml"

type rule struct {
	Alert  string `json:"alert,omitempty"`
	Record string `json:"record,omitempty"`
	Expr   string `json:"expr"`

	Annotations map[string]string `json:"annotations,omitempty"`
}

type ruleGroup struct {
	Name  string `json:"name"`
	Rules []rule `json:"rules"`
}

type ruleFile struct {
	Groups []ruleGroup `json:"groups"`
}

func (f fixture) alerts() []rule {
	var file ruleFile
	f.Must(yaml.Unmarshal([]byte(f.read(alertsFile)), &file))
	return file.Groups[0].Rules
}

// panels returns the dashboard's queries, with Grafana's variables filled in.
func (f fixture) panels() []rule {
	var dashboard struct{ Panels []struct{ Targets []rule } }
	text := strings.NewReplacer("$__rate_interval", "5m", "$job", "credkeel").Replace(f.read("config/monitoring/dashboard.json"))
	f.Must(json.Unmarshal([]byte(text), &dashboard))
	var queries []rule
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, rule{Record: "panel", Expr: target.Expr})
		}
	}
	if len(queries) == 0 {
		f.t.Fatal("the dashboard has no query")
	}
	return queries
}

func TestPromtoolAcceptsAlertsAndPanels(t *testing.T) {
	f := begin(t)
	panels, err := yaml.Marshal(ruleFile{[]ruleGroup{{"panels", f.panels()}}})
	f.Must(err)
	for _, query := range []string{alertsFile, f.file(string(panels))} {
		f.run(nil, f.Tool("promtool"), "check", "rules", query)
	}
	const tests = "config/monitoring/alerts_test.yaml"
	f.run(nil, f.Tool("promtool"), "test", "rules", tests)
	for _, alert := range f.alerts() {
		for _, path := range []string{tests, "docs/guides/monitoring.md"} {
			if !strings.Contains(f.read(path), alert.Alert) {
				t.Errorf("%s leaves out %s", path, alert.Alert)
			}
		}
		_, link, linked := strings.Cut(alert.Annotations["runbook_url"], "/blob/main/")
		if page, section, _ := strings.Cut(link, "#"); !linked || !strings.Contains(strings.ToLower(f.read(page)), "# "+strings.ReplaceAll(section, "-", " ")) {
			t.Errorf("%s links to no section of the manual: %q", alert.Alert, link)
		}
	}
}

func TestQueriesUseWhatIsExported(t *testing.T) {
	f := begin(t)
	token, err := f.Vault().Auth().Token().CreateWithContext(f.Context(), &vault.TokenCreateRequest{TTL: "1h"})
	f.Must(err)
	ns := f.Namespace()
	operator := f.Operator(harness.Watch(ns), harness.Flags("--leader-elect=true"), f.WithVault(), f.WithRabbitMQ(), harness.Env("VAULT_TOKEN="+token.Auth.ClientToken))
	definition := f.definition(ns, "app", f.PutKV(harness.Name("metrics"), map[string]any{"key": "value"}))
	f.Create(definition)
	f.WaitReady(definition)
	f.Reconcile(definition)
	f.issueCertificate(ns)
	f.holdUpRevocation(ns)
	f.limitAndExpire(ns)

	scrape, exported := operator.Metrics(), map[string][]string{}
	for _, series := range regexp.MustCompile(`(?m)^(\w+)(\{.*\})? `).FindAllStringSubmatch(scrape, -1) {
		exported[series[1]] = append(submatches(`(\w+)="`, series[2]), "job")
	}
	for _, query := range slices.Concat(f.alerts(), f.panels()) {
		metrics := submatches(`(\w+)\{`, query.Expr)
		if len(metrics) == 0 {
			t.Errorf("%s selects no metric by job", query.Expr)
		}
		// A selector is checked with the by and on clauses that lead up to it.
		for i, part := range regexp.MustCompile(`[^}]*\}`).FindAllString(query.Expr, -1) {
			metric := metrics[i]
			labels := strings.Join(slices.Concat(submatches(`\b(?:by|on) \((.*?)\)`, part), submatches(`(\w+)[!=]+~?"`, part)), ", ")
			for label := range strings.SplitSeq(labels, ", ") {
				if !slices.Contains(exported[metric], label) {
					t.Errorf("%s uses %s with label %s, which is not exported; it has %q", query.Expr, metric, label, exported[metric])
				}
			}
		}
	}
	for _, metric := range submatches(`# TYPE (credkeel_\w+)`, scrape) {
		if !strings.Contains(f.read("docs/guides/monitoring.md"), "`"+metric+"`") {
			t.Errorf("docs/guides/monitoring.md leaves out %s", metric)
		}
	}

	f.Must(operator.MetricIs(1, "credkeel_object_ready", "namespace="+ns, "name=app"))
	f.Delete(definition)
	f.Eventually(func() error {
		if _, found := operator.Metric("credkeel_object_ready", "name=app"); found {
			return errors.New("a deleted object's readiness is still exported")
		}
		return nil
	})
}

// holdUpRevocation gives the operator an object that fails with a revocation open, and so the series about that.
func (f fixture) holdUpRevocation(namespace string) {
	user := &brokerv1alpha1.User{ObjectMeta: harness.Meta(namespace, "leaked")}
	f.Create(user)
	f.WaitReady(user)
	f.Update(user, func() {
		user.Annotations = map[string]string{brokerv1alpha1.RevokeAtAnnotation: "now"}
		user.Spec.BackendRef = &corev1alpha1.BackendRef{Name: "missing"}
	})
	f.WaitReason(user, corev1alpha1.ReasonBackendNotFound)
}

// limitAndExpire gives the operator a removalLimit and access that will end, and so the series about those.
func (f fixture) limitAndExpire(namespace string) {
	backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(namespace, "limited")}
	backend.Spec.Mode = corev1alpha1.ModeSuspend
	backend.Spec.RabbitMQ = &corev1alpha1.RabbitMQ{URL: corev1alpha1.URL(f.Stack.RabbitMQ.URL), SecretRef: &corev1alpha1.SecretRef{Name: "login"}}
	backend.Spec.RemovalLimit = &corev1alpha1.RemovalLimit{Count: 20, Per: metav1.Duration{Duration: time.Hour}}
	user := &brokerv1alpha1.User{ObjectMeta: harness.Meta(namespace, "on-call")}
	user.Spec.ExpiresAt = new(metav1.NewTime(time.Now().Add(time.Hour)))
	f.Create(backend, user)
	f.WaitReason(backend, corev1alpha1.ReasonSuspended)
	f.WaitReady(user)
}

// issueCertificate gives the operator something that expires, and so the series about that.
func (f fixture) issueCertificate(namespace string) {
	mount := harness.Name("pki")
	f.Must(f.Vault().Sys().MountWithContext(f.Context(), mount, &vault.MountInput{Type: "pki"}))
	write := func(path string, fields map[string]any) {
		_, err := f.Vault().Logical().WriteWithContext(f.Context(), mount+path, fields)
		f.Must(err)
	}
	write("/root/generate/internal", map[string]any{"common_name": "Root", "key_type": "ec", "ttl": "72h"})
	write("/roles/app", map[string]any{"allow_any_name": true, "key_type": "ec", "ttl": "1h"})
	definition := &secretsv1alpha1.SecretDefinition{ObjectMeta: harness.Meta(namespace, "certificate")}
	definition.Spec.Certificate = &secretsv1alpha1.Certificate{Path: mount + "/issue/app", CommonName: "shop.example.com"}
	f.Create(definition)
	f.WaitReady(definition)
	f.Reconcile(definition)
}

// submatches returns the first group of each match.
func submatches(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
