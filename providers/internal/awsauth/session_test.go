package awsauth

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
)

const (
	role     = "arn:aws:iam::111111111111:role/operator"
	identity = `<GetCallerIdentityResponse><GetCallerIdentityResult><Account>111111111111</Account>
		<Arn>arn:aws:iam::111111111111:root</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>`
)

// server is a transport that gives one answer to everything, and dials nothing.
type server struct {
	status   int
	body     string
	requests []string
}

func (s *server) RoundTrip(r *http.Request) (*http.Response, error) {
	dump, err := httputil.DumpRequest(r, true)
	s.requests = append(s.requests, r.URL.String()+"\n"+string(dump))
	return &http.Response{StatusCode: s.status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(s.body)), ContentLength: -1}, err
}

func (s *server) connection(spec corev1alpha1.AWS) providers.Connection {
	spec.Region = "eu-west-1"
	return providers.Connection{
		Spec:        corev1alpha1.BackendSpec{AWS: &spec},
		Credentials: map[string]string{"AWS_ACCESS_KEY_ID": "tenant-id\n", "AWS_SECRET_ACCESS_KEY": " tenant-secret\n"},
		HTTP:        &http.Client{Transport: s},
	}
}

func check(t *testing.T, conn providers.Connection) error {
	session, err := Open(conn)
	if err != nil {
		return err
	}
	return session.Check(t.Context())
}

func wantError(t *testing.T, err, class error, text string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "PLANTED") {
		t.Errorf("got error %q, want class %q and the text %q", err, class, text)
	}
}

// setEnvironment replaces whatever AWS settings the machine has.
func setEnvironment(t *testing.T, pairs map[string]string) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_CONFIG_FILE", os.DevNull)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	for name, value := range pairs {
		t.Setenv(name, value)
	}
}

func TestAnUntrustedConnectionInheritsNothing(t *testing.T) {
	pairs := map[string]string{"AWS_USE_FIPS_ENDPOINT": "true", "_X_AMZN_TRACE_ID": "operator"}
	for _, name := range []string{
		"ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN", "REGION", "PROFILE", "CA_BUNDLE", "ROLE_ARN", "WEB_IDENTITY_TOKEN_FILE",
		"ENDPOINT_URL", "ENDPOINT_URL_STS", "EXECUTION_ENV", "SDK_UA_APP_ID", "LAMBDA_FUNCTION_NAME",
	} {
		pairs["AWS_"+name] = "operator"
	}
	setEnvironment(t, pairs)
	s := &server{status: http.StatusOK, body: identity}
	conn := s.connection(corev1alpha1.AWS{})
	if err := check(t, conn); err != nil {
		t.Fatal(err)
	}
	if sent := s.requests[0]; strings.Contains(sent, "operator") ||
		!strings.HasPrefix(sent, "https://sts.eu-west-1.amazonaws.com/") || !strings.Contains(sent, "Credential=tenant-id/") {
		t.Errorf("the request was:\n%s", sent)
	}

	conn.Credentials = nil
	wantError(t, check(t, conn), providers.ErrDenied, "set aws.secretRef")
}

func TestAnUnusableSecretNeverFallsBackToTheOperator(t *testing.T) {
	setEnvironment(t, map[string]string{"AWS_ACCESS_KEY_ID": "operator", "AWS_SECRET_ACCESS_KEY": "operator"})
	for text, secret := range map[string]map[string]string{
		"no key AWS_ACCESS_KEY_ID":     nil,
		"no key AWS_SECRET_ACCESS_KEY": {"AWS_ACCESS_KEY_ID": "PLANTED"},
		"key AWS_SESSION_TOKEN":        {"AWS_ACCESS_KEY_ID": "a", "AWS_SECRET_ACCESS_KEY": "b", "AWS_SESSION_TOKEN": "PLANTED\nline"},
	} {
		conn := new(server).connection(corev1alpha1.AWS{SecretRef: &corev1alpha1.SecretRef{Name: "keys"}})
		conn.Credentials, conn.Trusted = secret, true
		wantError(t, check(t, conn), providers.ErrRejected, text)
	}
}

func TestNoIdentityAtAll(t *testing.T) {
	setEnvironment(t, nil)
	conn := new(server).connection(corev1alpha1.AWS{})
	conn.Credentials, conn.Trusted = nil, true
	wantError(t, check(t, conn), providers.ErrRejected, "IRSA or Pod Identity")
}

func TestAProfilesRoleIsAssumedAtTheGivenEndpoint(t *testing.T) {
	login := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>assumed</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
			<SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	defer login.Close()
	file := filepath.Join(t.TempDir(), "config")
	profiles := "[default]\nrole_arn=" + role + "\nsource_profile=keys\n[profile keys]\naws_access_key_id=a\naws_secret_access_key=b\n"
	if err := os.WriteFile(file, []byte(profiles), 0o600); err != nil {
		t.Fatal(err)
	}
	// The second address keeps the test on loopback even if the Backend's were ignored.
	setEnvironment(t, map[string]string{"AWS_CONFIG_FILE": file, "AWS_ENDPOINT_URL_STS": "invalid://127.0.0.1"})

	s := &server{status: http.StatusOK, body: identity}
	conn := s.connection(corev1alpha1.AWS{Endpoint: corev1alpha1.URL(login.URL)})
	conn.Credentials, conn.Trusted = nil, true
	if err := check(t, conn); err != nil {
		t.Fatal(err)
	}
	if sent := s.requests[0]; !strings.HasPrefix(sent, login.URL) || !strings.Contains(sent, "Credential=assumed/") {
		t.Errorf("the request was:\n%s", sent)
	}
}

func TestAnotherAccountGetsNoServiceCall(t *testing.T) {
	s := &server{status: http.StatusOK, body: identity}
	session, err := Open(s.connection(corev1alpha1.AWS{AccountID: "222222222222"}))
	if err != nil {
		t.Fatal(err)
	}
	_, err = iam.NewFromConfig(session.Config()).ListGroups(t.Context(), nil)
	wantError(t, Classify(err), providers.ErrRejected, "account 111111111111, not to the Backend's accountID 222222222222")
	if len(s.requests) != 1 || !strings.Contains(s.requests[0], "GetCallerIdentity") {
		t.Errorf("the requests were %q", s.requests)
	}
}

func TestRepliesAreClassedAndNeverQuoted(t *testing.T) {
	coded := func(code string) string {
		return "<ErrorResponse><Error><Code>" + code + "</Code><Message>PLANTED</Message></Error></ErrorResponse>"
	}
	for _, c := range []struct {
		server
		role  string
		class error
		text  string
	}{
		{server{status: 403, body: coded("InvalidClientTokenId")}, "", providers.ErrRejected, "does not know the access key"},
		{server{status: 403, body: coded("ExpiredToken")}, "", providers.ErrRejected, "expired"},
		{server{status: 403, body: coded("AccessDenied")}, role, providers.ErrRejected, "externalID"},
		{server{status: 403, body: coded("PLANTED")}, "", providers.ErrRejected, "HTTP 403"},
		{server{status: 400, body: coded("PLANTED")}, "", providers.ErrUnavailable, "HTTP 400"},
		{server{status: 400, body: coded("Throttling")}, "", providers.ErrUnavailable, "throttling"},
		{server{status: 200, body: strings.Replace(identity, "111111111111", "PLANTED", 1)}, "", providers.ErrUnavailable, "not one that AWS would give"},
		// The SDK would dereference these, in a goroutine where nothing recovers.
		{server{status: 200, body: "<AssumeRoleResponse><AssumeRoleResult/></AssumeRoleResponse>"}, role, providers.ErrUnavailable, "not one that AWS would give"},
		{
			server{status: 200, body: "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>a</AccessKeyId></Credentials></AssumeRoleResult></AssumeRoleResponse>"},
			role, providers.ErrUnavailable, "not one that AWS would give",
		},
	} {
		wantError(t, check(t, c.connection(corev1alpha1.AWS{RoleARN: c.role})), c.class, c.text)
	}
}

func TestADenialKeepsItsAction(t *testing.T) {
	setEnvironment(t, nil)
	const refusal = "User: PLANTED is not authorized to perform: "
	for _, c := range []struct {
		trusted       bool
		message, want string
	}{
		{false, refusal + "sts:TagSession on resource: PLANTED", "denied sts:TagSession; allow it beside sts:AssumeRole"},
		{false, refusal + "sts:SetSourceIdentity", "denied sts:SetSourceIdentity"},
		{false, refusal + "sts:PLANTED", "denied sts:AssumeRole; check"},
		{false, refusal + "sts:TagSessionPLANTED", "denied sts:AssumeRole; check"},
		{true, refusal + "sts:SomethingNew on resource: PLANTED", "denied sts:SomethingNew"},
		{true, refusal + "PLANTED", "denied sts:AssumeRole; check"},
		{false, refusal + "sts:AssumeRole with an explicit deny in a service control policy: PLANTED", "denied sts:AssumeRole; allow it in the service control policy"},
	} {
		s := &server{status: http.StatusForbidden, body: "<ErrorResponse><Error><Code>AccessDenied</Code><Message>" + c.message + "</Message></Error></ErrorResponse>"}
		conn := s.connection(corev1alpha1.AWS{RoleARN: role})
		conn.Trusted = c.trusted
		wantError(t, check(t, conn), providers.ErrRejected, c.want)
	}
}
