package secretpush

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/backend"
	"github.com/credkeel/credkeel/providers/backendtype"
	"github.com/credkeel/credkeel/providers/store"
)

// target is the secret that a push names.
type target struct {
	pass *pass
	// path is canonical.
	path     string
	claimant claimant
}

func (k *kind) target(p *pass) (target, error) {
	path, err := store.NamingOf(*p.Backend.Spec).Writable(p.Object.Spec.Path)
	own := mark{cluster: k.cluster, namespace: p.Object.Namespace, name: fitName(p.Object.Name)}
	return target{pass: p, path: path, claimant: claimant{own: own, predecessor: k.predecessor}}, err
}

func (t target) String() string { return fmt.Sprintf("secret %q", t.path) }

// claim names the secret within its Backend's Location, which for AWS is a whole account.
func (t target) claim() string {
	if aws := t.pass.Backend.Spec.AWS; aws != nil && aws.Region != "" {
		return fmt.Sprintf("%s in %s", t, aws.Region)
	}
	return t.String()
}

// inspect locks the secret and reads it live. No read of it is shared, since only one push can own it.
func (t target) inspect(ctx context.Context, provider store.Provider) (store.Writer, store.Stored, error) {
	b := t.pass.Backend
	writer, ok := provider.(store.Writer)
	if !ok {
		return nil, store.Stored{}, invalid("%s cannot be written to; name another", b)
	}
	system := storeOf(b)
	if b.Pin.Scope == corev1alpha1.ScopeLocal {
		// A tenant's Backend can give any address, and must not hold up those who really use it.
		system = t.pass.Object.Namespace + " " + system
	}
	if err := t.pass.LockIn(ctx, system, t.path); err != nil {
		return nil, store.Stored{}, err
	}
	stored, err := writer.Inspect(ctx, t.path)
	return writer, stored, err
}

// storeOf is equal for Backends whose specs show that they lead to one store.
func storeOf(b *backend.Binding) string {
	address := strings.TrimRight(strings.ToLower(string(backendtype.Of(b.Spec).URL)), "/")
	switch vault, aws := b.Spec.Vault, b.Spec.AWS; {
	case aws != nil && aws.Region != "":
		return strings.Join([]string{address, aws.Region, accountOf(aws, b.Pin.Scope)}, " ")
	case address == "":
		return b.Label()
	case vault != nil:
		return address + " " + strings.Trim(vault.Namespace, "/")
	default:
		return address
	}
}

// accountOf lets the login stand for an account that the spec does not give.
func accountOf(aws *corev1alpha1.AWS, scope corev1alpha1.Scope) string {
	_, role, _ := strings.Cut(aws.RoleARN, "::")
	roleAccount, _, _ := strings.Cut(role, ":")
	login := "the operator's"
	if aws.SecretRef != nil {
		login = string(scope) + "/" + aws.SecretRef.Name
	}
	return cmp.Or(aws.AccountID, roleAccount, login)
}
