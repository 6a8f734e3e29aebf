package tenancy

import (
	"testing"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

func TestNothingFallsThrough(t *testing.T) {
	c := start(t, harness.New(t).WithVault())
	c.Must(c.operator.Logged("gives its powers to every watched namespace"))
	own, theirs := definition(c.shop, "own", c.stored(c.shop, "v")), definition(c.shop, "theirs", c.stored(c.bank, "v"))
	c.createReady(own, theirs)
	if own.Status.Backend.Scope != corev1alpha1.ScopeFlags {
		t.Errorf("pinned to %+v, want the flag backend", own.Status.Backend)
	}

	// A shared default turns the flag backend off, and a forged pin does not turn it on again.
	first := c.share(c.vault(c.operator.Namespace, "first", c.Stack.Vault.URL), corev1alpha1.KindSecretDefinition)
	c.WaitReason(theirs, corev1alpha1.ReasonDenied)
	theirs.Status.Backend = own.Status.Backend
	c.Must(c.Client.Status().Update(c.Context(), theirs))
	c.Reconcile(theirs)
	c.WaitReason(theirs, corev1alpha1.ReasonDenied)
	c.Reconcile(own)

	second := c.share(c.vault(c.operator.Namespace, "second", c.Stack.Vault.URL), corev1alpha1.KindSecretDefinition)
	c.wantFailure(second, corev1alpha1.ReasonInvalidSpec, "first, second all claim to be the default")
	c.wantFailure(first, corev1alpha1.ReasonInvalidSpec, "first, second all claim to be the default")
	late := definition(c.shop, "late", "secret/data/"+c.shop+"/db")
	c.Create(late)
	c.wantFailure(late, corev1alpha1.ReasonConflict, "first, second")

	c.Delete(first)
	c.WaitReady(second)
	c.WaitReady(late)
	c.wantFailure(own, corev1alpha1.ReasonBackendNotFound, "/first does not exist; this object is pinned")
	c.wantPassword(c.shop, "own", "v")
	c.Update(own, func() { through(second, own) })
	c.WaitReady(own)

	// Only the scope that is named is looked in.
	c.Update(own, func() { own.Spec.BackendRef.Scope = corev1alpha1.ScopeLocal })
	c.wantFailure(own, corev1alpha1.ReasonBackendNotFound, c.shop+"/second")

	app := through(second, user(c.shop, "app"))
	c.Create(app)
	c.wantFailure(app, corev1alpha1.ReasonInvalidSpec, "cannot serve a User")
}

func TestAGroupMovesOnlyWithinItsAccount(t *testing.T) {
	c := start(t)
	home, elsewhere := strictiam.Start(t), strictiam.Start(t)
	first := c.share(c.aws(c.operator.Namespace, "first", home.URL))
	same := c.share(c.aws(c.operator.Namespace, "same", home.URL))
	other := c.share(c.aws(c.operator.Namespace, "other", elsewhere.URL))
	team := through(first, group(c.shop, "team"))
	c.createReady(team)

	c.Update(team, func() { through(same, team) })
	c.WaitReady(team)
	c.Update(team, func() { through(other, team) })
	c.wantFailure(team, corev1alpha1.ReasonInvalidSpec, `another broker or account than Shared backend "same"`)

	// The deletion goes to where the group is.
	c.Delete(team)
	c.WaitGone(team)
	if len(home.Groups()) != 0 || len(elsewhere.Writes()) != 0 {
		t.Errorf("left %v at home and wrote %v elsewhere", home.Groups(), elsewhere.Writes())
	}
}

func TestADeletionWaitsForItsBackendUnlessToldToRetain(t *testing.T) {
	c := start(t)
	broker := c.share(c.rabbitMQ(c.operator.Namespace, "broker", c.Stack.RabbitMQ.URL))
	app := through(broker, user(c.shop, "app"))
	c.createReady(app)
	c.Delete(broker)
	c.WaitReason(app, corev1alpha1.ReasonBackendNotFound)

	c.Delete(app)
	c.wantFailure(app, corev1alpha1.ReasonBackendNotFound, "deletionPolicy to Retain")
	c.Update(app, func() { app.Spec.DeletionPolicy = corev1alpha1.DeletionPolicyRetain })
	c.WaitGone(app)
	c.wantBrokerUser(c.shop+".app", true)
	c.WaitEvent(app, "Abandoned")
}
