package install_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
)

const vaultBackend = `vault: {url: "https://vault.example.com", auth: {kubernetes: {role: r, serviceAccountName: reader}}}`

func TestTheChartLints(t *testing.T) {
	_, err := begin(t).helm(os.DevNull, "lint", "--strict", chart)
	if err != nil {
		t.Error(err)
	}
}

func TestTheChartRefusesMistakesByName(t *testing.T) {
	f := begin(t)
	for values, want := range map[string]string{
		`watchNamespace: [shop]`:                                            "watchNamespace",
		`watchNamespaces: [""]`:                                             "watchNamespaces",
		`watchNamespaces: "shop,billing"`:                                   "watchNamespaces",
		`controllers: {users: {enabled: false}}`:                            "users",
		`resources: {limit: {memory: 1Gi}}`:                                 "limit",
		`backends: {v: {` + vaultBackend + `, grant: []}}`:                  "grant",
		`{watchNamespaces: [shop], excludeNamespaces: [shop]}`:              "nothing to watch",
		`{watchNamespaces: [shop], rbac: {namespaceSelector: true}}`:        "cluster-wide",
		`azure: {tenantID: t}`:                                              "azure.clientID",
		`vault: {url: "https://vault.example.com"}`:                         "vault.existingSecret",
		`vault: {url: "https://vault.example.com", authMethod: kubernetes}`: "vault.kubernetesRole",
		`controllers: {user: {enabled: false}, group: {enabled: false}, secretdefinition: {enabled: false}}`: "every reconciler is off",
	} {
		if _, err := f.tryTemplate(values); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error that names %q", values, err, want)
		}
	}
}

func TestAReconcilerThatIsOffHasNoRightsAndNoCRD(t *testing.T) {
	f := begin(t)
	groups := map[string]string{"user": "broker.credkeel.io", "group": "iam.credkeel.io", "secretdefinition": "secrets.credkeel.io"}
	for on := range groups {
		m := f.template("controllers: {user: {enabled: false}, group: {enabled: false}, secretdefinition: {enabled: false}}",
			"--set=controllers."+on+".enabled=true")
		for reconciler, group := range groups {
			rights, crds := containing(m.rights(), group), containing(m.names(), group)
			if want := reconciler == on; len(rights) > 0 != want || len(crds) > 0 != want {
				t.Errorf("with %s alone, %s has rights %q and CRDs %q", on, reconciler, rights, crds)
			}
		}
		for right, needer := range map[string]string{"/credkeel get services. ": "user", "/credkeel watch configmaps. ": "secretdefinition"} {
			if held := containing(m.rights(), right); len(held) > 0 != (on == needer) {
				t.Errorf("with %s alone, a right that only %s needs is %q", on, needer, held)
			}
		}
	}
}

func TestAScopedChartHasRolesAlone(t *testing.T) {
	f := begin(t)
	m := f.template("{watchNamespaces: [shop, '123', shop, billing], excludeNamespaces: [billing], crds: {enabled: false}}")
	want := []string{"Role 123/credkeel", "Role credkeel-system/credkeel-operator", "Role shop/credkeel"}
	if diff := cmp.Diff(want, m.names("Role", "ClusterRole")); diff != "" {
		t.Error(diff)
	}
	if clusterScoped := containing(m.names(), " /"); len(clusterScoped) > 0 {
		t.Errorf("the chart rendered %q", clusterScoped)
	}
}

func TestOptInRightsFollowTheBackends(t *testing.T) {
	f := begin(t)
	for values, want := range map[string][]string{
		`{}`:                                    nil,
		`backends: {gone: null}`:                nil,
		`rbac: {tenantServiceAccounts: [mine]}`: {"/credkeel create serviceaccounts/token. [mine]"},
		`rbac: {tenantServiceAccounts: [mine], tenantAnnotations: true}`: {"/credkeel create serviceaccounts/token. [mine]", "/credkeel get serviceaccounts. [mine]"},
		`backends: {a: {aws: {region: eu-west-1, roleARN: "arn:aws:iam::111122223333:role/{namespace}", serviceAccountName: a}}, z: {azureKeyVault: {url: "https://example.vault.azure.net", tenantID: t, serviceAccountName: z}}}`: {
			"/credkeel create serviceaccounts/token. [a z]", "/credkeel get serviceaccounts. [z]",
		},
		`rbac: {namespaceSelector: true}`: {"/credkeel list namespaces. []", "/credkeel watch namespaces. []"},
		`{rbac: {tenantServiceAccounts: [mine]}, backends: {v: {` + vaultBackend + `, grants: [{namespaceSelector: {}}]}}}`: {
			"/credkeel create serviceaccounts/token. [mine reader]", "/credkeel list namespaces. []", "/credkeel watch namespaces. []",
		},
	} {
		rights := f.template(values).rights()
		if diff := cmp.Diff(want, slices.Concat(containing(rights, "serviceaccounts"), containing(rights, "namespaces"))); diff != "" {
			t.Errorf("%s: %s", values, diff)
		}
	}
}

// Argo CD would run a Helm hook as one of its own, deleting and recreating the Backend on each sync.
func TestUnderArgoCDBackendsArePlainObjectsAfterTheCRD(t *testing.T) {
	f := begin(t)
	for _, cluster := range [][]string{nil, {"--api-versions=credkeel.io/v1alpha1/Backend"}} {
		backends := all[corev1alpha1.Backend](f.template(`backends: {v: {`+vaultBackend+`}}`, cluster...), "Backend")
		if len(backends) != 1 {
			t.Fatalf("got %d Backends, want 1", len(backends))
		}
		want := map[string]string{"argocd.argoproj.io/sync-wave": "1", "argocd.argoproj.io/sync-options": "SkipDryRunOnMissingResource=true"}
		if diff := cmp.Diff(want, backends[0].Annotations); diff != "" {
			t.Error(diff)
		}
	}
}

func TestValuesReachThePod(t *testing.T) {
	f := begin(t)
	m := f.template(`
image: {repository: registry.example.com/credkeel, tag: 20260101}
imagePullSecrets: [{name: pull}]
replicas: 3
resources: {limits: {memory: 2Gi}}
serviceAccount: {name: mine, annotations: {role: arn}}
podLabels: {team: platform}
podAnnotations: {note: "true"}
nodeSelector: {pool: system}
tolerations: [{operator: Exists}]
affinity: {podAntiAffinity: {}}
topologySpreadConstraints: [{topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]
priorityClassName: high
tenantBackends: false
allowedBackendHosts: ["*.example.com", "vault:8200"]
extraArgs: [--concurrency=4]
extraEnv: [{name: VAULT_CACERT, value: /ca/ca.crt}]
extraVolumes: [{name: ca, configMap: {name: ca}}]
extraVolumeMounts: [{name: ca, mountPath: /ca}]
vault: {url: "https://vault.example.com", existingSecret: login}
networkPolicy: {enabled: true, metricsFrom: [{podSelector: {}}], egress: [{ports: [{port: 443}]}]}
`)
	deployment := m.deployment()
	pod := deployment.Spec.Template
	container := pod.Spec.Containers[0]
	var env []string
	for _, variable := range container.Env {
		env = append(env, variable.Name)
	}
	for value, c := range map[string]struct{ got, want any }{
		"image":               {container.Image, "registry.example.com/credkeel:20260101"},
		"imagePullSecrets":    {pod.Spec.ImagePullSecrets, []corev1.LocalObjectReference{{Name: "pull"}}},
		"replicas":            {*deployment.Spec.Replicas, int32(3)},
		"resources":           {container.Resources.Limits.Memory().String(), "2Gi"},
		"serviceAccount.name": {pod.Spec.ServiceAccountName, "mine"},
		"its annotations":     {all[corev1.ServiceAccount](m, "ServiceAccount")[0].Annotations["role"], "arn"},
		"podLabels":           {pod.Labels["team"], "platform"},
		"podAnnotations":      {pod.Annotations["note"], "true"},
		"nodeSelector":        {pod.Spec.NodeSelector["pool"], "system"},
		"tolerations":         {pod.Spec.Tolerations, []corev1.Toleration{{Operator: corev1.TolerationOpExists}}},
		"affinity":            {pod.Spec.Affinity, &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{}}},
		"spread":              {pod.Spec.TopologySpreadConstraints[0].TopologyKey, "zone"},
		"priorityClassName":   {pod.Spec.PriorityClassName, "high"},
		"tenantBackends":      {containing(container.Args, "tenant"), []string{"--tenant-backends=false"}},
		"allowedBackendHosts": {containing(container.Args, "hosts"), []string{"--allowed-backend-hosts=*.example.com,vault:8200"}},
		"extraArgs":           {container.Args[len(container.Args)-1], "--concurrency=4"},
		"env":                 {env, []string{"POD_NAMESPACE", "VAULT_ROLE_ID", "VAULT_SECRET_ID", "VAULT_CACERT"}},
		"extraVolumes":        {pod.Spec.Volumes[0].Name + " " + container.VolumeMounts[0].MountPath, "ca /ca"},
		"networkPolicy":       {strings.Contains(m.text, "policyTypes: [Ingress, Egress]"), true},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s: %s", value, diff)
		}
	}
	f.dryRun(m)
}
