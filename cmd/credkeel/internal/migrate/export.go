package migrate

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/apis/dropin/ack"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/migrate/convert"
	"github.com/credkeel/credkeel/cmd/credkeel/internal/terminal"
)

// export writes a manifest for each object that is to be handed over or has been, and the
// Backends and grants that they need. It writes the same before, during and after a hand-over.
func (c *cluster) export(ctx context.Context, handovers []*handover, conversion convert.Options) error {
	objects := map[string]client.Object{}
	placed := map[*convert.Item]bool{}
	for _, h := range handovers {
		objects[fileOf(h.want)] = h.want
		if store := h.item.Store; store != nil && !placed[store] {
			placed[store] = true
			name, backend, err := c.placeStore(ctx, store)
			if err != nil {
				return err
			}
			objects[name] = backend
		}
	}
	done, err := c.handedOver(ctx, conversion.Sources)
	if err != nil {
		return err
	}
	for _, object := range done {
		objects[fileOf(object)] = object
	}

	needs := &needs{cluster: c}
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		if err := needs.add(ctx, objects[name]); err != nil {
			return err
		}
	}
	backends, loose, err := needs.result(conversion.Check)
	if err != nil {
		return err
	}
	for _, backend := range backends {
		objects[fileOf(backend)] = backend
	}

	for name, object := range objects {
		if err := c.writeManifest(name, object); err != nil {
			return err
		}
	}
	c.Report.Line(terminal.Plain, fmt.Sprintf("Wrote %d manifests to %s.", len(objects), c.Directory))
	if len(loose) == 0 {
		return nil
	}
	c.Report.Line(terminal.Yellow, "  note: grants.txt has the grants for Backends that do not exist yet; a User, Group or SecretDefinition on a backend given by flags needs none")
	return c.write("grants.txt", loose)
}

// placeStore returns the file and the Backend to write for a store. Applying the directory must not
// replace a Backend that happens to have the store's name, and that others may be using.
func (c *cluster) placeStore(ctx context.Context, store *convert.Item) (string, client.Object, error) {
	want, live := store.Object.(*corev1alpha1.Backend), &corev1alpha1.Backend{}
	untrack(want)
	name := fileOf(want)
	switch err := c.api.Get(ctx, client.ObjectKeyFromObject(want), live); {
	case apierrors.IsNotFound(err), meta.IsNoMatchError(err):
		return name, want, nil
	case apierrors.IsForbidden(err):
		c.Report.Line(terminal.Yellow, fmt.Sprintf("%s: note: you may not read %s; if it exists, applying %s replaces it", store, describe(want), name))
		return name, want, nil
	case err != nil:
		return "", nil, fmt.Errorf("reading %s: %w", describe(want), err)
	case absorbs(live, want):
		return name, live, c.asManifest(live)
	}
	name += ".proposed"
	c.Report.Line(terminal.Yellow, fmt.Sprintf("%s: note: %s exists and says something else, so this one is in %s; merge the two, or rename the store", store, describe(want), name))
	return name, want, nil
}

// absorbs reports whether live is the Backend that was wanted, but for what its grants allow beyond
// reading, and adds that. Each run knows only the objects that are left.
func absorbs(live, want *corev1alpha1.Backend) bool {
	plain := want.Spec.DeepCopy()
	for _, grant := range plain.Grants {
		*grant.Secrets = corev1alpha1.SecretsGrant{Paths: grant.Secrets.Paths}
	}
	if !equality.Semantic.DeepDerivative(*plain, live.Spec) {
		return false
	}
	for i, grant := range want.Spec.Grants {
		convert.Widen(live.Spec.Grants[i].Secrets, grant.Secrets)
	}
	return true
}

func (c *cluster) writeManifest(name string, object client.Object) error {
	text, err := Manifest(object)
	if err != nil {
		return err
	}
	return c.write(name, text)
}

func (c *cluster) write(name string, text []byte) error {
	path := filepath.Join(c.Directory, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o666)
}

// fileOf shortens a name that no file system would take, and keeps it unique.
func fileOf(object client.Object) string {
	name := strings.ToLower(object.GetObjectKind().GroupVersionKind().Kind) + "-" + object.GetName()
	if len(name) > 240 {
		name = fmt.Sprintf("%s-%.8x", name[:220], sha256.Sum256([]byte(name)))
	}
	return filepath.Join(object.GetNamespace(), name+".yaml")
}

// handedOver returns the objects of earlier runs, whose old objects may be gone in part or whole.
func (c *cluster) handedOver(ctx context.Context, sources []convert.Source) (objects []client.Object, err error) {
	lists := map[reflect.Type]client.ObjectList{}
	for _, source := range sources {
		for _, list := range source.Becomes {
			lists[reflect.TypeOf(list)] = list
		}
	}
	for _, list := range lists {
		if err := c.api.List(ctx, list, client.InNamespace(c.Namespace)); meta.IsNoMatchError(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("listing what earlier runs handed over: %w", err)
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			object := item.(corev1alpha1.Object)
			from := object.GetAnnotations()[migratedAnnotation]
			if !slices.ContainsFunc(sources, func(s convert.Source) bool { return s.Group == from }) || onTrial(object) && !c.staysInObserve(ctx, object) {
				return nil
			}
			if object.SyncSpec().Mode == corev1alpha1.ModeEnforce {
				object.SyncSpec().Mode = ""
			}
			objects = append(objects, object)
			return c.asManifest(object)
		})
		if err != nil {
			return nil, err
		}
	}
	return objects, nil
}

// staysInObserve reports whether an object is the successor of a read-only one of ACK's, which is gone.
// Such an object has no parts that could be missing.
func (c *cluster) staysInObserve(ctx context.Context, object client.Object) bool {
	old := &metav1.PartialObjectMetadata{}
	switch object.(type) {
	case *iamv1alpha1.Group:
		old.SetGroupVersionKind(ack.GroupVersion.WithKind("Group"))
	case *iamv1alpha1.IAMUser:
		old.SetGroupVersionKind(ack.GroupVersion.WithKind("User"))
	case *iamv1alpha1.IAMRole:
		old.SetGroupVersionKind(ack.GroupVersion.WithKind("Role"))
	default:
		return false
	}
	err := c.api.Get(ctx, client.ObjectKeyFromObject(object), old)
	return apierrors.IsNotFound(err) || meta.IsNoMatchError(err)
}

// asManifest strips a live object of what its author did not write.
func (c *cluster) asManifest(object client.Object) error {
	annotations := object.GetAnnotations()
	for _, key := range []string{migratedAnnotation, corev1alpha1.ReconcileAtAnnotation, corev1.LastAppliedConfigAnnotation} {
		delete(annotations, key)
	}
	*object.(metav1.ObjectMetaAccessor).GetObjectMeta().(*metav1.ObjectMeta) = metav1.ObjectMeta{
		Name: object.GetName(), Namespace: object.GetNamespace(), Labels: object.GetLabels(), Annotations: annotations,
	}
	kind, err := c.api.GroupVersionKindFor(object)
	object.GetObjectKind().SetGroupVersionKind(kind)
	return err
}
