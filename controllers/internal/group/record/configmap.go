package record

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/failure"
)

const (
	label      = "credkeel.io/record"
	labelValue = "group"
	dataKey    = "record.json"
	version    = 1
	// maxSize is the API server's limit for a ConfigMap's content.
	maxSize = 1<<20 - len(dataKey)
)

type stored struct {
	Version int `json:"version"`
	Record
}

// name is a digest because IAM's names are neither as short nor as plain as a ConfigMap's must be.
func (k Key) name() string {
	sum := sha256.Sum256([]byte(k.System + "/" + k.Group))
	return "credkeel-group-" + hex.EncodeToString(sum[:16])
}

func encode(r Record) (string, error) {
	data, err := json.Marshal(stored{Version: version, Record: r})
	if err != nil {
		return "", fmt.Errorf("encoding the record of group %q: %w", r.Group, err)
	}
	if len(data) > maxSize {
		return "", failure.New(corev1alpha1.ReasonQuotaExceeded,
			"the claims on group %q no longer fit the 1 MiB of its record; list its members in a Group, or give the Memberships shorter names", r.Group)
	}
	return string(data), nil
}

func decode(configMap *corev1.ConfigMap) (Record, error) {
	var content stored
	err := json.Unmarshal([]byte(configMap.Data[dataKey]), &content)
	if err != nil || content.Version != version || content.Key().name() != configMap.Name {
		return Record{}, failure.New(corev1alpha1.ReasonConflict,
			"ConfigMap %s/%s is not a group record of version %d; restore it, or run the release that wrote it",
			configMap.Namespace, configMap.Name, version)
	}
	return content.Record, nil
}
