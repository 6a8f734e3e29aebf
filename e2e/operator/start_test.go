package operator_test

import (
	"strings"
	"testing"

	"github.com/credkeel/credkeel/e2e/internal/harness"
)

// requireRefusal checks that an operator exits with an error that holds every part.
func requireRefusal(t *testing.T, op *harness.Operator, parts ...string) {
	t.Helper()
	if code := op.Wait(); code <= 0 {
		t.Errorf("exit code is %d, want a failure", code)
	}
	if err := op.Logged(parts...); err != nil {
		t.Error(err)
	}
	if strings.Contains(op.Log(), "goroutine ") {
		t.Error("the operator crashed instead of explaining")
	}
}

func TestBadFlagsAreRefusedByName(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	// On Roles alone, a list wrongly read as "everything" cannot reach other tests.
	account := newAccount(h, reconcilers()...)
	ns := account.boundNamespace()
	nothing := []string{"--watch-namespaces", "nothing to watch"}
	for name, tc := range map[string]struct{ flags, want []string }{
		"an unknown reconciler":   {[]string{"--controllers=user,usr"}, []string{"usr", "secretdefinition"}},
		"no reconciler":           {[]string{"--controllers=*,-user,-group,-secretdefinition"}, []string{"--controllers"}},
		"an empty watch list":     {[]string{"--watch-namespaces="}, nothing},
		"only commas and spaces":  {[]string{"--watch-namespaces= , ,"}, nothing},
		"only quotes":             {[]string{`--watch-namespaces="",''`}, nothing},
		"all watched is excluded": {[]string{"--exclude-namespaces=other, " + ns}, nothing},
		"a pattern to watch":      {[]string{"--watch-namespaces=team-*"}, []string{"team-*", "namespace name"}},
		"a pattern to exclude":    {[]string{"--exclude-namespaces=kube-*"}, []string{"kube-*", "namespace name"}},
		"too short a refresh":     {[]string{"--refresh-interval=10ms"}, []string{"--refresh-interval", "1s"}},
		"no workers":              {[]string{"--concurrency=0"}, []string{"--concurrency"}},
	} {
		t.Run(name, func(t *testing.T) {
			op := h.For(t).Launch(account.option(), harness.Watch(ns), harness.Flags(tc.flags...))
			requireRefusal(t, op, tc.want...)
		})
	}
}

func TestAMissingOperatorNamespaceIsRefused(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	account := newAccount(h, reconcilers()...)
	ns, missing := account.boundNamespace(), harness.Name("missing")
	for who, token := range map[string]string{"an administrator": h.Stack.Kubernetes.Token, "Roles alone": account.token} {
		t.Run(who, func(t *testing.T) {
			op := h.For(t).Launch(harness.As(token), harness.Watch(ns), harness.InNamespace(missing))
			requireRefusal(t, op, missing, "--namespace")
		})
	}
}
