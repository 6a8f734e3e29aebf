package aws

import (
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	iamv1alpha1 "github.com/credkeel/credkeel/apis/iam/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// createBackend makes a Backend and, given credentials, a Secret of the same name for them.
func createBackend(h *harness.Harness, namespace string, spec corev1alpha1.AWS, credentials map[string]string, grants ...corev1alpha1.Grant) *corev1alpha1.Backend {
	name := harness.Name("aws")
	spec.Region = h.Stack.AWS.Region
	if credentials != nil {
		h.Create(&corev1.Secret{ObjectMeta: harness.Meta(namespace, name), StringData: credentials})
		spec.SecretRef = &corev1alpha1.SecretRef{Name: name}
	}
	backend := &corev1alpha1.Backend{
		ObjectMeta: harness.Meta(namespace, name),
		Spec:       corev1alpha1.BackendSpec{AWS: &spec, QPS: new(int32(0)), Grants: grants},
	}
	h.Create(backend)
	return backend
}

func anyGroup(namespace string) corev1alpha1.Grant {
	return corev1alpha1.Grant{Namespaces: []string{namespace}, Groups: &corev1alpha1.GroupsGrant{Names: []string{"*"}}}
}

func at(server *strictiam.Server) corev1alpha1.AWS {
	return corev1alpha1.AWS{Endpoint: corev1alpha1.URL(server.URL)}
}

// createGroup makes a Group on the Backend, or on the one given by flags if that is nil.
func createGroup(h *harness.Harness, namespace string, backend *corev1alpha1.Backend) *iamv1alpha1.Group {
	group := &iamv1alpha1.Group{ObjectMeta: harness.Meta(namespace, harness.Name("team"))}
	group.Spec.Name = group.Name
	if backend != nil {
		group.Spec.BackendRef = &corev1alpha1.BackendRef{Name: backend.Name}
		if backend.Namespace == namespace {
			group.Spec.BackendRef.Scope = corev1alpha1.ScopeLocal
		}
	}
	h.Create(group)
	return group
}

func wantReason(t *testing.T, h *harness.Harness, reason, text string, objects ...client.Object) {
	t.Helper()
	for _, object := range objects {
		h.Eventually(func() error {
			if message := h.WaitReason(object, reason).Message; !strings.Contains(message, text) {
				return fmt.Errorf("%s says %q, want the text %q", object.GetName(), message, text)
			}
			return nil
		})
	}
}

// wantCreatedBy waits for the group, and checks whose signature made it.
func wantCreatedBy(t *testing.T, h *harness.Harness, server *strictiam.Server, group *iamv1alpha1.Group, principal string) {
	t.Helper()
	h.WaitReady(group)
	calls := server.Calls("CreateGroup")
	if !slices.ContainsFunc(calls, func(c strictiam.Call) bool {
		return c.Params.Get("GroupName") == group.Name && c.Code == "" && strings.Contains(c.Caller, principal)
	}) {
		t.Errorf("%s was not created by %s: %+v", group.Name, principal, calls)
	}
}

func wantOnly(t *testing.T, server *strictiam.Server, action string) {
	t.Helper()
	if all, allowed := server.Calls(), server.Calls(action); len(allowed) == 0 || len(all) != len(allowed) {
		t.Errorf("the calls were %+v, want only %s", all, action)
	}
}

func TestLogins(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, home := h.Namespace(), strictiam.Start(t)
	id, secret := home.AddKey("operator")
	op := h.Operator(harness.Controllers("group"), harness.Watch(ns),
		harness.Env("AWS_ACCESS_KEY_ID="+id, "AWS_SECRET_ACCESS_KEY="+secret, "AWS_ENDPOINT_URL="+home.URL))
	run := func(name string, test func(*testing.T, *harness.Harness, *strictiam.Server)) {
		server := strictiam.Start(t) // The operator goes on calling it after the subtest.
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, h.For(t), server)
		})
	}

	run("static keys, wrong and then corrected", func(t *testing.T, h *harness.Harness, server *strictiam.Server) {
		id, secret := server.AddKey("static")
		backend := createBackend(h, op.Namespace, at(server), keys(id, "mistyped"), anyGroup(ns))
		group := createGroup(h, ns, backend)
		wantReason(t, h, corev1alpha1.ReasonBackendRejected, "secret access key", backend, group)

		stored := &corev1.Secret{ObjectMeta: harness.Meta(op.Namespace, backend.Name)}
		h.Update(stored, func() { stored.StringData = keys(id, secret+"\n") })
		h.WaitReady(backend)
		wantCreatedBy(t, h, server, group, "user/static")
	})

	run("the operator's keys and endpoint", func(t *testing.T, h *harness.Harness, _ *strictiam.Server) {
		backend := createBackend(h, op.Namespace, corev1alpha1.AWS{AccountID: home.Account}, nil, anyGroup(ns))
		wantCreatedBy(t, h, home, createGroup(h, ns, backend), "user/operator")
	})

	run("a role on top of the operator's keys", func(t *testing.T, h *harness.Harness, _ *strictiam.Server) {
		backend := createBackend(h, op.Namespace, corev1alpha1.AWS{RoleARN: home.AddRole("groups", strictiam.Trust{})}, nil, anyGroup(ns))
		wantCreatedBy(t, h, home, createGroup(h, ns, backend), "assumed-role/groups/credkeel")
	})

	run("a role with the wrong and then the right external id", func(t *testing.T, h *harness.Harness, server *strictiam.Server) {
		spec := at(server)
		spec.RoleARN, spec.ExternalID = server.AddRole("guarded", strictiam.Trust{ExternalID: "right"}), "wrong"
		backend := createBackend(h, op.Namespace, spec, keys(server.AddKey("static")), anyGroup(ns))
		group := createGroup(h, ns, backend)
		wantReason(t, h, corev1alpha1.ReasonBackendRejected, "externalID", backend, group)
		wantOnly(t, server, "AssumeRole")

		h.Update(backend, func() { backend.Spec.AWS.ExternalID = "right" })
		wantCreatedBy(t, h, server, group, "assumed-role/guarded/credkeel")
	})

	run("another account than accountID", func(t *testing.T, h *harness.Harness, server *strictiam.Server) {
		spec := at(server)
		spec.AccountID = home.Account
		backend := createBackend(h, op.Namespace, spec, keys(server.AddKey("static")), anyGroup(ns))
		group := createGroup(h, ns, backend)
		wantReason(t, h, corev1alpha1.ReasonBackendRejected, "belong to AWS account "+server.Account, backend, group)
		wantOnly(t, server, "GetCallerIdentity")

		h.Update(backend, func() { backend.Spec.AWS.AccountID = server.Account })
		wantCreatedBy(t, h, server, group, "user/static")
	})

	run("a local Backend has only its own keys", func(t *testing.T, h *harness.Harness, server *strictiam.Server) {
		withRole := at(server)
		withRole.RoleARN = server.AddRole("open", strictiam.Trust{})
		for _, spec := range []corev1alpha1.AWS{at(server), withRole} {
			backend := createBackend(h, ns, spec, nil)
			wantReason(t, h, corev1alpha1.ReasonDenied, "secretRef", backend, createGroup(h, ns, backend))
		}
		empty := createBackend(h, ns, at(server), map[string]string{})
		wantReason(t, h, corev1alpha1.ReasonBackendUnavailable, "AWS_ACCESS_KEY_ID", empty, createGroup(h, ns, empty))
		if calls := server.Calls(); len(calls) > 0 {
			t.Errorf("Backends without keys sent %+v", calls)
		}

		backend := createBackend(h, ns, at(server), keys(server.AddKey("tenant")))
		wantCreatedBy(t, h, server, createGroup(h, ns, backend), "user/tenant")
	})
}

func writeFile(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// serveTLS gives the server a second address, and returns that and the certificate to trust.
func serveTLS(t *testing.T, server *strictiam.Server) (url, caBundle string) {
	front := httptest.NewTLSServer(server)
	t.Cleanup(front.Close)
	return front.URL, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw}))
}

// The variables are those that EKS injects for IRSA.
func TestWebIdentity(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, server := h.Namespace(), strictiam.Start(t)
	url, caBundle := serveTLS(t, server)
	op := h.Operator(harness.Controllers("group"), harness.Watch(ns), harness.Flags("--aws.region=us-east-1"), harness.Env(
		"AWS_ROLE_ARN="+server.AddRole("irsa", strictiam.Trust{WebIdentityToken: "projected-token"}),
		"AWS_WEB_IDENTITY_TOKEN_FILE="+writeFile(t, "projected-token"),
		"AWS_ENDPOINT_URL="+url,
		"AWS_CA_BUNDLE="+writeFile(t, caBundle),
		"HTTPS_PROXY="+server.URL, // A login that ignored the endpoint would end here, on loopback.
	))
	wantCreatedBy(t, h, server, createGroup(h, ns, nil), "assumed-role/irsa/")

	// A Backend's endpoint takes the login too, and this account has no such role.
	other := strictiam.Start(t)
	wantReason(t, h, corev1alpha1.ReasonBackendRejected, "sts:AssumeRoleWithWebIdentity", createBackend(h, op.Namespace, at(other), nil))
	wantOnly(t, other, "AssumeRoleWithWebIdentity")
}

// The variables are those that EKS injects for Pod Identity, with the agent on loopback.
func TestPodIdentity(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	ns, server := h.Namespace(), strictiam.Start(t)
	id, secret := server.AddPodKey("pod")
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "projected-token" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]string{
			"AccessKeyId": id, "SecretAccessKey": secret, "Expiration": time.Now().Add(time.Hour).Format(time.RFC3339),
		})
	}))
	t.Cleanup(agent.Close)
	op := h.Operator(harness.Controllers("group"), harness.Watch(ns), harness.Env(
		"AWS_CONTAINER_CREDENTIALS_FULL_URI="+agent.URL,
		"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE="+writeFile(t, "projected-token"),
	))

	url, caBundle := serveTLS(t, server)
	backend := createBackend(h, op.Namespace, corev1alpha1.AWS{Endpoint: corev1alpha1.URL(url)}, nil, anyGroup(ns))
	wantReason(t, h, corev1alpha1.ReasonBackendUnavailable, "caBundle", backend)
	h.Update(backend, func() { backend.Spec.AWS.CABundle = caBundle })
	wantCreatedBy(t, h, server, createGroup(h, ns, backend), "user/pod")

	t.Log("a role on top of it must let the session's tags in")
	spec := at(server)
	spec.RoleARN = server.AddRole("groups", strictiam.Trust{})
	chained := createBackend(h, op.Namespace, spec, nil, anyGroup(ns))
	group := createGroup(h, ns, chained)
	wantReason(t, h, corev1alpha1.ReasonBackendRejected, "denied sts:TagSession", chained, group)
	h.Update(chained, func() { chained.Spec.AWS.RoleARN = server.AddRole("tagged", strictiam.Trust{TagSession: true}) })
	wantCreatedBy(t, h, server, group, "assumed-role/tagged/")
}
