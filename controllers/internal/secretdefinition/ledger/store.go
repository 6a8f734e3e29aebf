package ledger

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get;list;create;update;delete,namespace=credkeel-system

const (
	label      = "credkeel.io/record"
	labelValue = "issued"
	dataKey    = "record.json"
	version    = 1
	pageSize   = 100
)

// Store keeps each record as a ConfigMap.
type Store struct {
	// API must not be cached.
	API client.Client
	// Namespace is the operator's own.
	Namespace string
}

type versioned struct {
	Version int `json:"version"`
	*Record
}

// Key names the definition.
func (r *Record) Key() client.ObjectKey {
	return client.ObjectKey{Namespace: r.Namespace, Name: r.Name}
}

// Changed reports whether the record differs from what was last read or written.
func (r *Record) Changed() bool { return r.encode() != r.stored }

func (r *Record) encode() string {
	text, _ := json.Marshal(versioned{Version: version, Record: r}) // Its times are within ten years of now.
	return string(text)
}

// Get returns a definition's record, or an empty one.
func (s Store) Get(ctx context.Context, key client.ObjectKey) (*Record, error) {
	var configMap corev1.ConfigMap
	err := s.API.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: nameOf(key)}, &configMap)
	if apierrors.IsNotFound(err) {
		empty := &Record{Namespace: key.Namespace, Name: key.Name, Taken: &Requests{}}
		empty.stored = empty.encode()
		return empty, nil
	} else if err != nil {
		return nil, fmt.Errorf("reading the record of what was issued: %w", err)
	}
	return decode(&configMap)
}

// Each visits the records that this release can read, until visit fails. It holds one page at a time.
func (s Store) Each(ctx context.Context, visit func(*Record) error) error {
	for next := ""; ; {
		var page corev1.ConfigMapList
		err := s.API.List(ctx, &page, client.InNamespace(s.Namespace), client.MatchingLabels{label: labelValue}, client.Limit(pageSize), client.Continue(next))
		if err != nil {
			return err
		}
		for i := range page.Items {
			record, err := decode(&page.Items[i])
			if err != nil {
				continue
			}
			if err := visit(record); err != nil {
				return err
			}
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}

// Save writes a record if it has changed. It fails if someone else has written it since it was read.
func (s Store) Save(ctx context.Context, r *Record) (err error) {
	if !r.Changed() {
		return nil
	}
	configMap := s.configMap(r)
	if r.resourceVersion == "" {
		err = s.API.Create(ctx, configMap)
	} else {
		err = s.API.Update(ctx, configMap)
	}
	if err != nil {
		return fmt.Errorf("writing the record of what was issued: %w", err)
	}
	r.resourceVersion, r.stored = configMap.ResourceVersion, r.encode()
	return nil
}

// Delete removes a record, unless someone else has written it since it was read.
func (s Store) Delete(ctx context.Context, r *Record) error {
	if r.resourceVersion == "" {
		return nil
	}
	return client.IgnoreNotFound(s.API.Delete(ctx, s.configMap(r), client.Preconditions{ResourceVersion: &r.resourceVersion}))
}

func (s Store) configMap(r *Record) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.Namespace, Name: nameOf(r.Key()), ResourceVersion: r.resourceVersion,
			Labels: map[string]string{label: labelValue},
		},
		Data: map[string]string{dataKey: r.encode()},
	}
}

// nameOf is a digest because a namespace and a name together can be longer than a name.
func nameOf(key client.ObjectKey) string {
	sum := sha256.Sum256([]byte(key.String()))
	return "credkeel-issued-" + hex.EncodeToString(sum[:16])
}

func decode(configMap *corev1.ConfigMap) (*Record, error) {
	content := versioned{Record: &Record{resourceVersion: configMap.ResourceVersion}}
	err := json.Unmarshal([]byte(configMap.Data[dataKey]), &content)
	if err != nil || content.Version != version || nameOf(content.Key()) != configMap.Name {
		return nil, failure.New(corev1alpha1.ReasonConflict,
			"ConfigMap %s/%s is not a record of issued credentials of version %d; restore or delete it, or run the release that wrote it",
			configMap.Namespace, configMap.Name, version)
	}
	content.stored = content.encode()
	return content.Record, nil
}
