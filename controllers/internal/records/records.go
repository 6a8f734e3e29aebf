// Package records keeps what tenants must not be able to write, such as who owns an IAM group,
// as ConfigMaps in the operator's namespace. Each holds one record as versioned JSON.
package records

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

const (
	label    = "credkeel.io/record"
	dataKey  = "record.json"
	version  = 1
	pageSize = 100

	// MaxSize is the most text that the API server takes in one record.
	MaxSize = 1<<20 - len(dataKey)
)

// Store holds the records of type T, a struct with at least one field that is always encoded.
type Store[T any] struct {
	// Reader must not be a cache.
	Reader    client.Reader
	Writer    client.Writer
	Namespace string

	// Kind is in each ConfigMap's name and label.
	Kind string
	// Key tells a record from the others of its kind.
	Key func(T) string
}

// Stored is a record as the API server holds it. The zero value stands for one that does not exist.
type Stored struct {
	name                  string
	Text, ResourceVersion string
}

// Encode returns a record's text.
func Encode[T any](record T) (string, error) {
	fields, err := json.Marshal(record)
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(`{"version":%d,%s`, version, fields[1:]), nil
}

// Decode refuses a record of another version, and one that was copied to another's ConfigMap.
func (s Store[T]) Decode(stored Stored) (record T, _ error) {
	var header struct{ Version int }
	text := []byte(stored.Text)
	if json.Unmarshal(text, &header) != nil || header.Version != version || json.Unmarshal(text, &record) != nil || s.name(s.Key(record)) != stored.name {
		return *new(T), failure.New(corev1alpha1.ReasonConflict,
			"ConfigMap %s/%s is not a record of version %d; restore it, or run the release that wrote it", s.Namespace, stored.name, version)
	}
	return record, nil
}

// Get reads the record with this key.
func (s Store[T]) Get(ctx context.Context, key string) (Stored, error) {
	var configMap corev1.ConfigMap
	err := s.Reader.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: s.name(key)}, &configMap)
	return storedIn(&configMap), client.IgnoreNotFound(err)
}

// Each visits every record, until visit fails. It holds one page at a time.
func (s Store[T]) Each(ctx context.Context, visit func(Stored) error) error {
	for next := ""; ; {
		var page corev1.ConfigMapList
		if err := s.Reader.List(ctx, &page, client.InNamespace(s.Namespace), client.MatchingLabels{label: s.Kind}, client.Limit(pageSize), client.Continue(next)); err != nil {
			return err
		}
		for i := range page.Items {
			if err := visit(storedIn(&page.Items[i])); err != nil {
				return err
			}
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}

// Put replaces the record that was read at resourceVersion, or with "" creates it. It fails if
// someone else has written it since.
func (s Store[T]) Put(ctx context.Context, key, text, resourceVersion string) (_ Stored, err error) {
	configMap := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.name(key), ResourceVersion: resourceVersion, Labels: map[string]string{label: s.Kind}},
		Data:       map[string]string{dataKey: text},
	}
	if resourceVersion == "" {
		err = s.Writer.Create(ctx, configMap)
	} else {
		err = s.Writer.Update(ctx, configMap)
	}
	return storedIn(configMap), err
}

// Delete is Put for a record that is to go.
func (s Store[T]) Delete(ctx context.Context, key, resourceVersion string) error {
	if resourceVersion == "" {
		return nil
	}
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.name(key)}}
	return client.IgnoreNotFound(s.Writer.Delete(ctx, configMap, client.Preconditions{ResourceVersion: &resourceVersion}))
}

// name is a digest because keys are neither as short nor as plain as a ConfigMap's name must be.
func (s Store[T]) name(key string) string {
	sum := sha256.Sum256([]byte(key))
	return "credkeel-" + s.Kind + "-" + hex.EncodeToString(sum[:16])
}

func storedIn(configMap *corev1.ConfigMap) Stored {
	return Stored{name: configMap.Name, Text: configMap.Data[dataKey], ResourceVersion: configMap.ResourceVersion}
}
