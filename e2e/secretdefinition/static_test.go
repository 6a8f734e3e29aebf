package secretdefinition

import (
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/stack"
)

// database is Vault's database engine on a real PostgreSQL, with one static role.
type database struct {
	*issuing
	server stack.PostgreSQL
	mount  string
}

func TestStaticRoles(t *testing.T) {
	shared := alone(t)
	server := shared.PostgreSQL()
	for name, test := range map[string]struct {
		period string
		run    func(*database)
	}{
		"rotated on schedule": {"8s", rotatedOnSchedule},
		"rotated by hand":     {"1h", rotatedByHand},
		"planned":             {"1h", plannedStaticRole},
		"grants":              {"1h", staticRoleGrants},
		"configuration":       {"1h", configurationStaysInVault},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := *shared
			f.Harness, f.t = shared.For(t), t
			test.run(f.databaseEngine(server, test.period))
		})
	}
}

func (f *fixture) databaseEngine(server stack.PostgreSQL, period string) *database {
	mount, account := f.mount("database", nil), harness.Name("app")
	_, err := server.Run(f.Context(), server.Username, server.Password, fmt.Sprintf("CREATE ROLE %q LOGIN", account))
	f.Must(err)
	f.write(mount+"/config/main", fields{
		"plugin_name": "postgresql-database-plugin", "allowed_roles": "*", "username": server.Username, "password": server.Password,
		"connection_url": "postgresql://{{username}}:{{password}}@" + server.Address + "/postgres?sslmode=disable",
	})
	// Or Vault would go on rotating once the server is gone.
	f.t.Cleanup(func() { f.Must(f.Vault().Sys().Unmount(mount)) })
	f.write(mount+"/static-roles/app", fields{"db_name": "main", "username": account, "rotation_period": period})
	path := mount + "/static-creds/app"
	e := f.issuing(path, corev1alpha1.SecretsGrant{UnleasedPaths: []string{path}}, nil, fmt.Sprintf(`path %q { capabilities = ["read"] }`, path))
	return &database{issuing: e, server: server, mount: mount}
}

func (db *database) connect(login texts) error {
	_, err := db.server.Run(db.Context(), login["username"], login["password"], "SELECT 1")
	return err
}

// working waits until the Secret has a password other than old that logs in.
func (db *database) working(d *definition, old texts) (login texts) {
	db.t.Helper()
	db.Eventually(func() error {
		login = db.waitOther(d, "password", old["password"])
		return db.connect(login)
	})
	return login
}

func (db *database) checkLockedOut(login texts) {
	db.t.Helper()
	if err := db.connect(login); err == nil || !strings.Contains(err.Error(), "password authentication failed") {
		db.t.Errorf("the earlier password: got %v, want it refused", err)
	}
}

func (e *issuing) grantOnly(granted corev1alpha1.SecretsGrant) {
	e.t.Helper()
	e.Update(e.backend, func() { e.backend.Spec.Grants[0].Secrets = &granted })
	e.WaitReady(e.backend)
}

// preview runs plan or validate on a definition of this Backend, and returns what it printed.
func (e *issuing) preview(verb, name, spec string) (string, error) {
	e.t.Helper()
	manifest := fmt.Sprintf("apiVersion: secrets.credkeel.io/v1alpha1\nkind: SecretDefinition\nmetadata: {namespace: %s, name: %s}\nspec: {backendRef: {name: %s}, %s}\n",
		e.ns, name, e.backend.Name, spec)
	if verb == "validate" {
		backend := &corev1alpha1.Backend{ObjectMeta: harness.Meta(e.backend.Namespace, e.backend.Name), Spec: e.backend.Spec}
		backend.APIVersion, backend.Kind = corev1alpha1.GroupVersion.String(), "Backend"
		text, err := yaml.Marshal(backend)
		e.Must(err)
		manifest += "---\n" + string(text)
	}
	command := exec.CommandContext(e.Context(), e.Binary, verb, "-f", "-", "--operator-namespace", e.operator.Namespace)
	command.Env, command.Stdin = []string{"KUBECONFIG=" + e.Stack.Kubernetes.Kubeconfig}, strings.NewReader(manifest)
	output, err := command.CombinedOutput()
	return string(output), err
}

// checkPreview fails unless the command prints want and fails, or with an empty want succeeds.
func (e *issuing) checkPreview(verb, name, spec, want string) {
	e.t.Helper()
	if output, err := e.preview(verb, name, spec); !strings.Contains(output, want) || (err == nil) != (want == "") {
		e.t.Errorf("%s of %s: want %q, got %v:\n%s", verb, spec, want, err, output)
	}
}

// The operator's refresh never comes, so only Vault's timetable can bring each new password.
func rotatedOnSchedule(db *database) {
	d := db.define("dynamic: {path: %s}", db.path)
	first := db.working(d, nil)
	second := db.working(d, first)
	db.checkLockedOut(first)
	db.working(d, second)
	db.checkLockedOut(second)
	if got, most := db.reads(db.path), 5+int(time.Since(db.since)/time.Second); got > most {
		db.t.Errorf("%d reads of the role, want at most one a second", got)
	}
	for _, event := range db.AllEvents(db.operator, d) {
		if event.Reason == "DriftRepaired" {
			db.t.Errorf("a rotation on schedule was called a repair: %s", event.Message)
		}
	}
}

func rotatedByHand(db *database) {
	d := db.define("dynamic: {path: %s}\ntemplate: {data: {dsn: 'user={{ .username }}'}}", db.path)
	db.WaitReady(d)
	first, secret, due := db.working(d, nil), db.secret(d.Name), d.Status.RenewAt
	if keys := slices.Sorted(maps.Keys(first)); !slices.Equal(keys, []string{"dsn", "last_vault_rotation", "password", "rotation_period", "username"}) {
		db.t.Errorf("the Secret has the keys %q", keys)
	}
	if due == nil || time.Until(due.Time) < 50*time.Minute || d.Status.ExpiresAt != nil || d.Status.LeasedUntil != nil || len(d.Finalizers) > 0 || db.record(d) != nil {
		db.t.Fatalf("want only Vault's next rotation in status, and no finalizer or record; got %+v, %q", d.Status, d.Finalizers)
	}
	db.checkUnseen(d, first["password"])

	db.ask(d, revokeAt)
	db.waitWarning(d, "AnnotationIgnored", "static role", "rotate-role")
	db.Reconcile(d)
	db.checkUntouched(secret)

	db.Delete(secret)
	db.waitData(d.Name, first)

	db.write(db.mount+"/rotate-role/app", nil)
	db.checkLockedOut(first)
	db.Reconcile(d)
	second := db.data(d)
	db.Must(db.connect(second))

	secret = db.secret(d.Name)
	_, err := db.Vault().Logical().Delete(db.mount + "/static-roles/app")
	db.Must(err)
	db.ask(d, corev1alpha1.ReconcileAtAnnotation)
	db.waitFailure(d, corev1alpha1.ReasonNotFound, "no static role")
	db.checkUntouched(secret)

	db.Delete(d)
	db.WaitGone(d)
	db.Must(db.connect(second))
	if writes := db.proxy.Requests(harness.Writes, harness.Path(db.mount)); len(writes) > 0 {
		db.t.Errorf("Credkeel wrote to the engine: %v", writes)
	}
}

func plannedStaticRole(db *database) {
	spec := fmt.Sprintf("dynamic: {path: %s}", db.path)
	d := db.define("%s", spec)
	db.WaitReady(d)
	db.checkPreview("plan", d.Name, spec, "")
	db.checkPreview("plan", "new", spec, `create Secret "new"`)
	db.checkPreview("validate", "new", spec, "")

	db.write(db.mount+"/rotate-role/app", nil)
	db.checkPreview("plan", d.Name, spec, "update Secret")

	db.grantOnly(corev1alpha1.SecretsGrant{DynamicPaths: []string{"**"}})
	db.checkPreview("validate", "new", spec, "unleased path")
}

func staticRoleGrants(db *database) {
	db.waitFailure(db.fixture.define("dynamic: {path: %s}", db.path), corev1alpha1.ReasonDenied, "flags", "unleased path")

	all := []string{"**"}
	db.grantOnly(corev1alpha1.SecretsGrant{Paths: all, DynamicPaths: all, CertificatePaths: all, PostPaths: all})
	d := db.define("dynamic: {path: %s}", db.path)
	db.waitFailure(d, corev1alpha1.ReasonDenied, "unleased path", db.path)
	db.checkIssued(0)

	db.grantOnly(corev1alpha1.SecretsGrant{UnleasedPaths: all})
	db.WaitReady(d)
	leased := db.mount + "/creds/app"
	db.waitFailure(db.define("dynamic: {path: %s}", leased), corev1alpha1.ReasonDenied, "dynamic path", leased)
	if got := db.reads(leased); got > 0 {
		db.t.Errorf("unleasedPaths alone let %d requests for a lease through", got)
	}
}

// The grant and Vault's policy allow everything here, so Credkeel's own rule is all that is left.
func configurationStaysInVault(db *database) {
	all := []string{"**"}
	db.grantOnly(corev1alpha1.SecretsGrant{DynamicPaths: all, UnleasedPaths: all, PostPaths: all, Parameters: all})
	db.Must(db.Vault().Sys().PutPolicy(db.backend.Name, fmt.Sprintf(`path "%s/*" { capabilities = ["create", "read", "update"] }`, db.mount)))
	const post = ", method: POST, parameters: {allowed_roles: none}"
	refused := map[*definition]string{}
	for _, name := range []string{"config/main", "config/static-creds/app", "static-roles/app", "roles/static-creds", "rotate-root/main", "rotate-role/app"} {
		refused[db.define("dynamic: {path: %s/%s}", db.mount, name)] = "configuration"
		refused[db.define("dynamic: {path: %s/%s%s}", db.mount, name, post)] = "known to issue"
	}
	refused[db.define("dynamic: {path: %s%s}", db.path, post)] = "remove method"
	for d, cause := range refused {
		db.waitFailure(d, corev1alpha1.ReasonDenied, cause)
		db.checkAbsent(d.Name)
	}
	if sent := db.proxy.Requests(harness.Path("/v1/" + db.mount)); len(sent) > 0 {
		db.t.Errorf("requests reached the engine: %v", sent)
	}
}
