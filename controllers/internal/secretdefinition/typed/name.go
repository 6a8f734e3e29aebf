package typed

import (
	"fmt"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// maxSlips is how many wrong characters a type may have and still be taken for a misspelling.
const maxSlips = 2

var (
	builtIn = []corev1.SecretType{
		corev1.SecretTypeOpaque, corev1.SecretTypeTLS, corev1.SecretTypeDockerConfigJson, corev1.SecretTypeDockercfg,
		corev1.SecretTypeBasicAuth, corev1.SecretTypeSSHAuth, corev1.SecretTypeBootstrapToken,
	}
	// Volume plugins have types of their own under kubernetes.io.
	volumePlugins = []string{"cephfs", "glusterfs", "iscsi-chap", "quobyte", "rbd", "scaleio", "storageos"}
	// These are what kubectl create secret calls two of the types.
	subcommands = map[string]corev1.SecretType{"generic": corev1.SecretTypeOpaque, "docker-registry": corev1.SecretTypeDockerConfigJson}
)

// Misspelling says why a type, which Kubernetes would take for a custom one, is unlikely to be
// meant as that. It returns "" for the built-in types and for those of other projects.
func Misspelling(kind corev1.SecretType) string {
	domain, name := path.Split(strings.ToLower(strings.TrimSpace(string(kind))))
	reserved := domain == "k8s.io/" || distance(domain, "kubernetes.io/") <= maxSlips || domain == "kubernetes/"
	if kind == "" || slices.Contains(builtIn, kind) || reserved && slices.Contains(volumePlugins, name) {
		return ""
	}
	problem := fmt.Sprintf("type %q is not one that Kubernetes knows, so nothing checks the Secret or uses it as such", kind)
	for _, known := range builtIn {
		knownDomain, knownName := path.Split(strings.ToLower(string(known)))
		near := subcommands[name] == known || distance(name, knownName) <= min(maxSlips, len(knownName)/3)
		if near && (distance(domain, knownDomain) <= maxSlips || known != corev1.SecretTypeBootstrapToken && (reserved || domain == "")) {
			return fmt.Sprintf("%s; write %s", problem, known)
		}
	}
	if reserved {
		return problem + "; correct it, or put a custom type under a domain of your own"
	}
	return ""
}

// distance counts the bytes to insert, remove, replace or swap with a neighbour to get from a to b.
func distance(a, b string) int {
	cost := make([][]int, len(a)+1)
	for i := range cost {
		cost[i] = make([]int, len(b)+1)
		for j := range cost[i] {
			switch {
			case i == 0 || j == 0:
				cost[i][j] = i + j
			case a[i-1] == b[j-1]:
				cost[i][j] = cost[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				cost[i][j] = 1 + min(cost[i-2][j-2], cost[i-1][j], cost[i][j-1])
			default:
				cost[i][j] = 1 + min(cost[i-1][j-1], cost[i-1][j], cost[i][j-1])
			}
		}
	}
	return cost[len(a)][len(b)]
}
