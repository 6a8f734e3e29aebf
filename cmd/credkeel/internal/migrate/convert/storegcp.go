package convert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/providers/backendtype"
)

type gcpProvider struct {
	Project       string `json:"projectID"`
	Location      string `json:"location"`
	VersionPolicy string `json:"secretVersionSelectionPolicy"`
	Auth          struct {
		SecretRef *struct {
			Key keySelector `json:"secretAccessKeySecretRef"`
		} `json:"secretRef"`
		GKE *struct {
			Account  accountSelector `json:"serviceAccountRef"`
			Project  string          `json:"clusterProjectID"`
			Location string          `json:"clusterLocation"`
			Name     string          `json:"clusterName"`
		} `json:"workloadIdentity"`
		Federation *struct {
			Account  *accountSelector `json:"serviceAccountRef"`
			Audience string           `json:"audience"`
			Email    string           `json:"gcpServiceAccountEmail"`
		} `json:"workloadIdentityFederation"`
	} `json:"auth"`
}

func (g *gcpProvider) backend(s *storeConversion) (corev1alpha1.BackendSpec, string) {
	if g.Project == "" {
		s.fail(errors.New("it takes its project from the metadata server; give it a projectID"))
	}
	if cmp.Or(g.VersionPolicy, "LatestOrFail") != "LatestOrFail" {
		s.fail(unsupported("secretVersionSelectionPolicy", g.VersionPolicy, "Credkeel does not fall back from a latest version that is disabled"))
	}
	spec := corev1alpha1.BackendSpec{GCP: &corev1alpha1.GCP{Project: g.Project, Location: g.Location}}
	if key := g.Auth.SecretRef; key != nil {
		spec.GCP.SecretRef = new(s.secret(key.Key, "credentials.json"))
	} else {
		g.keyless(s, spec)
	}
	return spec, "**"
}

func (g *gcpProvider) keyless(s *storeConversion, backend corev1alpha1.BackendSpec) {
	var (
		spec     = backend.GCP
		account  *accountSelector
		audience string
	)
	if gke := g.Auth.GKE; gke != nil {
		account = &gke.Account
		if gke.Location != "" && gke.Name != "" {
			audience = fmt.Sprintf("identitynamespace:%[1]s.svc.id.goog:https://container.googleapis.com/v1/projects/%[1]s/locations/%s/clusters/%s",
				cmp.Or(gke.Project, g.Project), gke.Location, gke.Name)
		}
	} else if federation := g.Auth.Federation; federation != nil {
		account, audience, spec.Impersonate = federation.Account, federation.Audience, federation.Email
	}
	login := s.keyless(account)
	if account != nil && spec.Impersonate == "" {
		spec.Impersonate = s.annotation(*account, "iam.gke.io/gcp-service-account")
	}
	if login == asOperator {
		s.noteOperator("impersonate", spec.Impersonate)
		return
	}
	if audience == "" {
		s.fail(errors.New("it does not say which cluster or provider vouches for its ServiceAccount; give it clusterLocation and clusterName, or an audience"))
	}
	spec.ServiceAccountName, spec.Audience = account.Name, audience
	if asked := backendtype.Of(&backend).Tenant.Audience; g.Auth.GKE == nil && !slices.Contains(account.Audiences, asked) {
		s.item.note("let the workload identity provider accept tokens for the audience %q", asked)
	}
}

func (*gcpProvider) source(key, version string) (secretsv1alpha1.Source, error) {
	return checkedSource(corev1alpha1.BackendSpec{GCP: &corev1alpha1.GCP{}}, key, version)
}

func (*gcpProvider) search(_ *Item, f findRef) (secretsv1alpha1.DataSource, error) {
	return under(cmp.Or(f.Path, "/"), f.byNameElseTags()), f.needsCondition()
}

func (*gcpProvider) field(entry pushedKey) (string, error) { return entry.jsonField() }

func (g *gcpProvider) server() string { return "gcp " + g.Project + " " + g.Location }
