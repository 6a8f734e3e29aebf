package aws

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/awsiam"
	"github.com/credkeel/credkeel/providers/iam"
)

const snapshotAction = "GetAccountAuthorizationDetails"

// account is a strict server with a trusted client, on a simulated clock.
type account struct {
	*strictiam.Server
	t        *testing.T
	accounts awsiam.Accounts
	provider iam.Provider
	// hosts holds the hosts that requests were addressed to.
	hosts sync.Map
}

func withAccount(t *testing.T, test func(*testing.T, *account)) {
	withAccountIn(t, "aws", test)
}

func withAccountIn(t *testing.T, partition string, test func(*testing.T, *account)) {
	t.Parallel()
	server := strictiam.StartIn(t, partition)
	synctest.Test(t, func(t *testing.T) {
		a := &account{Server: server, t: t}
		a.provider = a.open(func(*providers.Connection) {})
		test(t, a)
	})
}

func (a *account) open(edit func(*providers.Connection)) iam.Provider {
	conn := providers.Connection{
		Spec:        corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{Region: "us-east-1", Endpoint: corev1alpha1.URL(a.URL + "/")}},
		Credentials: keys(strictiam.AccessKeyID, strictiam.SecretAccessKey),
		HTTP:        &http.Client{Transport: a},
		Trusted:     true,
	}
	edit(&conn)
	provider, err := a.accounts.Open(conn)
	must(a.t, err)
	return provider
}

// RoundTrip calls the server with no socket, since the clock stands still while one is read.
func (a *account) RoundTrip(r *http.Request) (reply *http.Response, err error) {
	defer func() {
		if cut := recover(); cut == http.ErrAbortHandler { //nolint:errorlint // A panic's value is never wrapped.
			err = io.EOF
		} else if cut != nil {
			panic(cut)
		}
	}()
	a.hosts.Store(r.URL.Host, true)
	r = r.Clone(r.Context())
	r.Host = r.URL.Host
	recorder := httptest.NewRecorder()
	a.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

func (a *account) apply(changes ...iam.Change) {
	a.t.Helper()
	for _, change := range changes {
		if err := a.provider.Apply(a.t.Context(), change); err != nil {
			a.t.Fatalf("%s: %v", change, err)
		}
	}
}

func (a *account) observe(group string, maxAge time.Duration) iam.State {
	a.t.Helper()
	state, err := a.provider.Observe(a.t.Context(), iam.Ref{Group: group, Policies: true, MaxAge: maxAge})
	must(a.t, err)
	return state
}

func (a *account) wantCalls(want int, actions ...string) {
	a.t.Helper()
	if got := len(a.Calls(actions...)); got != want {
		a.t.Errorf("%d calls of %v, want %d", got, actions, want)
	}
}

func numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%04d", prefix, i)
	}
	return names
}
