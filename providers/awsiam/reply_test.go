package awsiam

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/iam"
)

func TestDocumentsSurviveEveryServersEncoding(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringMatching(`[ \n]?\{([+% /é"]|%2B|%25|\w)*\}`).Draw(t, "document")
		strict := strings.ReplaceAll(url.QueryEscape(want), "+", "%20")
		for _, sent := range []string{strict, strings.ReplaceAll(strict, "%2F", "/"), url.PathEscape(want), want} {
			var r reading
			if got := r.document(&sent); got != want || r.err != nil {
				t.Fatalf("%q was read as %q, %v", sent, got, r.err)
			}
		}
	})
}

// impostor passes the login, and then answers every call with the next body.
type impostor func() string

func (next impostor) RoundTrip(r *http.Request) (*http.Response, error) {
	body := `<GetCallerIdentityResponse><GetCallerIdentityResult><Account>111111111111</Account>
		<Arn>arn:aws:iam::111111111111:root</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>`
	if strings.Contains(r.Header.Get("Authorization"), "/iam/") {
		body = next()
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), ContentLength: -1}, nil
}

func (next impostor) open(t *testing.T) iam.Provider {
	provider, err := new(Accounts).Open(providers.Connection{
		Spec:        corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{Region: "us-east-1", Endpoint: "http://127.0.0.1"}},
		Credentials: map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret"},
		HTTP:        &http.Client{Transport: next},
	})
	if err != nil {
		t.Fatal(err)
	}
	return provider
}

func TestRepliesThatAreNotIAMsFailTheRead(t *testing.T) {
	const page = `<GetGroupResponse><GetGroupResult><Group><GroupName>team</GroupName><Path>/</Path><GroupId>AGPA1</GroupId>
		<Arn>arn:aws:iam::111111111111:group/team</Arn></Group><Users><member><UserName>alice</UserName></member></Users>
		<IsTruncated>false</IsTruncated></GetGroupResult></GetGroupResponse>`
	edited := func(old, replacement string) impostor {
		return func() string { return strings.Replace(page, old, replacement, 1) }
	}
	if state, err := edited("", "").open(t).Observe(t.Context(), iam.Ref{Group: "team"}); err != nil || len(state.Members) != 1 {
		t.Fatalf("the unedited page gave %+v, %v", state, err)
	}
	pages := 0
	for name, server := range map[string]impostor{
		"an empty body":           func() string { return "" },
		"a web page":              func() string { return "<html><body>PLANTED</body></html>" },
		"a page that is cut off":  func() string { return strings.Split(page, "<member>")[0] },
		"another group":           edited("team", "other"),
		"text in a name":          edited("alice", "PLANTED text"),
		"a name past the limit":   edited("alice", strings.Repeat("a", 129)),
		"text in a path":          edited("<Path>/", "<Path>/PLANTED text/"),
		"text in an ARN":          edited("group/team", "group/PLANTED text"),
		"text in an id":           edited("AGPA1", "PLANTED text"),
		"more without a marker":   edited("false", "true"),
		"a marker that stays put": edited("false</IsTruncated>", "true</IsTruncated><Marker>m</Marker>"),
		"pages without end": func() string {
			pages++
			more := fmt.Sprintf("true</IsTruncated><Marker>%d</Marker>", pages)
			return strings.NewReplacer("false</IsTruncated>", more, "group/team", "group/"+strings.Repeat("x", 700)).Replace(page)
		},
	} {
		state, err := server.open(t).Observe(t.Context(), iam.Ref{Group: "team", MaxAge: time.Minute})
		if !errors.Is(err, providers.ErrUnavailable) || strings.Contains(err.Error(), "PLANTED") || state.Exists() {
			t.Errorf("%s gave %+v, %v", name, state, err)
		}
	}
}

func TestAWebPageIsNoSuccessfulWrite(t *testing.T) {
	for _, body := range []string{"", "<html><body>Please log in</body></html>"} {
		provider := impostor(func() string { return body }).open(t)
		for _, change := range []iam.Change{iam.CreateGroup{Group: "team"}, iam.RemoveMember{Group: "team", User: "alice"}, iam.DeleteGroup{Group: "team"}} {
			if err := provider.Apply(t.Context(), change); !errors.Is(err, providers.ErrUnavailable) {
				t.Errorf("%s, answered with %q, gave %v", change, body, err)
			}
		}
	}
}
