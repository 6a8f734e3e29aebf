package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	iamsdk "github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
	"github.com/credkeel/credkeel/providers"
	"github.com/credkeel/credkeel/providers/awsiam"
	"github.com/credkeel/credkeel/providers/iam"
)

const (
	// The + and the % show a document that is decoded wrongly, or twice.
	readsBucket  = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"arn:aws:s3:::b/a+b %20"}]}`
	trustsEC2    = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"sts:AssumeRole","Principal":{"Service":"ec2.amazonaws.com"}}]}`
	trustsNobody = `{"Version":"2012-10-17","Statement":[{"Effect":"Deny","Action":"sts:AssumeRole","Principal":{"AWS":"*"}}]}`
)

// principals lets the common cases read users and roles as they do groups.
type principals struct{ iam.Provider }

func (p principals) Observe(ctx context.Context, ref iam.PrincipalRef) (iam.PrincipalState, error) {
	return p.api().ObservePrincipal(ctx, ref)
}

func (p principals) api() iam.Principals { return p.Provider.(iam.Principals) }

func TestPrincipalsOnStrictServer(t *testing.T) {
	t.Parallel()
	for _, kind := range []iam.PrincipalKind{iam.User, iam.Role} {
		t.Run(string(kind), func(t *testing.T) {
			run(t, func(t *testing.T, h *harness.Harness) subject[principals, iam.PrincipalRef, iam.PrincipalState] {
				server, accounts := strictiam.Start(t), new(awsiam.Accounts)
				server.ShortPages(2)
				put := map[iam.PrincipalKind]func(strictiam.Principal) strictiam.Principal{iam.User: server.PutUser, iam.Role: server.PutRole}[kind]
				return subject[principals, iam.PrincipalRef, iam.PrincipalState]{
					open: func(conn providers.Connection) (principals, error) {
						provider, err := accounts.Open(conn)
						return principals{provider}, err
					},
					conn: awsConnection(h, server.URL), harmless: awsRead,
					wrongCredentials: map[string]string{"AWS_ACCESS_KEY_ID": strictiam.AccessKeyID, "AWS_SECRET_ACCESS_KEY": "not-this-one"},
					ref: func(name string, maxAge time.Duration) iam.PrincipalRef {
						return iam.PrincipalRef{Principal: iam.Principal{Kind: kind, Name: name}, Keys: true, MaxAge: maxAge}
					},
					write: func(name, value string) { put(strictiam.Principal{Name: name, Tags: tags{"value": value}}) },
					value: func(state iam.PrincipalState) string { return state.Tags["value"] },
					create: func(ctx context.Context, p principals, name, value string) error {
						return p.api().ApplyPrincipal(ctx, iam.Principal{Kind: kind, Name: name}, iam.CreatePrincipal{Tags: tags{"value": value}, TrustPolicy: trustsEC2})
					},
					remove: func(ctx context.Context, p principals, name string) error {
						return p.api().ApplyPrincipal(ctx, iam.Principal{Kind: kind, Name: name}, iam.DeletePrincipal{})
					},
				}
			})
		})
	}
}

// life is one user or role, and a client for it.
type life struct {
	principals
	iam.Principal

	t    *testing.T
	h    *harness.Harness
	conn providers.Connection
}

func newLife(t *testing.T, h *harness.Harness, conn providers.Connection, kind iam.PrincipalKind) *life {
	l := &life{Principal: iam.Principal{Kind: kind, Name: harness.Name("Life")}, t: t, h: h, conn: conn}
	l.conn.HTTP = &http.Client{}
	l.principals = l.connect()
	return l
}

func (l *life) connect() principals {
	provider, err := new(awsiam.Accounts).Open(l.conn)
	l.h.Must(err)
	return principals{provider}
}

func (l *life) apply(changes ...iam.PrincipalChange) {
	l.t.Helper()
	for _, change := range changes {
		if err := l.try(change); err != nil {
			l.t.Fatalf("%T: %v", change, err)
		}
	}
}

func (l *life) try(change iam.PrincipalChange) error {
	return l.api().ApplyPrincipal(l.t.Context(), l.Principal, change)
}

func (l *life) refused(err, class error, words string) {
	l.t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), words) {
		l.t.Errorf("got %v, want class %q and %q", err, class, words)
	}
}

func (l *life) read() iam.PrincipalState {
	l.t.Helper()
	state, err := l.Observe(l.t.Context(), iam.PrincipalRef{Principal: l.Principal, Keys: true, Attachments: true})
	l.h.Must(err)
	return state
}

// is requires the same of a live read and of a snapshot.
func (l *life) is(want iam.PrincipalState) {
	l.t.Helper()
	shared, err := l.connect().Observe(l.t.Context(), iam.PrincipalRef{Principal: l.Principal, Keys: true, MaxAge: time.Minute})
	l.h.Must(err)
	documents := cmp.FilterValues(func(a, b string) bool { return json.Valid([]byte(a)) && json.Valid([]byte(b)) }, cmp.Comparer(func(a, b string) bool {
		var x, y any
		return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && cmp.Equal(x, y)
	}))
	for how, got := range map[string]iam.PrincipalState{"live": l.read(), "from a snapshot": shared} {
		if diff := cmp.Diff(want, got, documents, cmpopts.EquateEmpty(), cmpopts.IgnoreTypes(time.Time{})); diff != "" || got.AsOf.IsZero() {
			l.t.Errorf("read %s at %v (-want +got):\n%s", how, got.AsOf, diff)
		}
	}
}

func TestLifeOfAPrincipal(t *testing.T) {
	t.Parallel()
	for _, kind := range []iam.PrincipalKind{iam.User, iam.Role} {
		t.Run(string(kind)+" on the strict server", func(t *testing.T) {
			t.Parallel()
			h, server := harness.New(t), strictiam.Start(t)
			server.ShortPages(1)
			newLife(t, h, awsConnection(h, server.URL), kind).live(server.AddPolicy("one"), server.AddPolicy("two"), true)
		})
		t.Run(string(kind)+" on moto", func(t *testing.T) {
			t.Parallel()
			h := harness.New(t)
			policy := func() string {
				made, err := h.IAM().CreatePolicy(t.Context(), &iamsdk.CreatePolicyInput{PolicyName: new(harness.Name("policy")), PolicyDocument: new(readsBucket)})
				h.Must(err)
				return *made.Policy.Arn
			}
			// In moto, a user has no boundary, and loses its tags when it is moved.
			newLife(t, h, awsConnection(h, h.Stack.AWS.URL), kind).live(policy(), policy(), kind == iam.Role)
		})
	}
}

// live makes every change that there is, from creation to deletion. Unless whole is set, it leaves out boundaries and moves.
func (l *life) live(policy, other string, whole bool) {
	var want iam.PrincipalState
	l.is(want)
	create := iam.CreatePrincipal{Path: "/shop/", Tags: tags{"Team": "a b+c", "empty": ""}, TrustPolicy: trustsEC2, MaxSessionDuration: 2 * time.Hour, Result: &want}
	if whole {
		create.Boundary = policy
	}
	l.apply(create, iam.AttachPrincipalPolicy{ARN: policy}, iam.PutPrincipalPolicy{Name: "Read", Document: readsBucket})
	if want.Name != l.Name || !strings.HasSuffix(want.ARN, string(l.Kind)+"/shop/"+l.Name) || !want.Exists() {
		l.t.Fatalf("made %+v", want)
	}
	want.Tags, want.Boundary, want.Policies, want.InlinePolicies = create.Tags, create.Boundary, []string{policy}, tags{"Read": readsBucket}
	if l.Kind == iam.Role {
		want.TrustPolicy, want.MaxSessionDuration = trustsEC2, 2*time.Hour
	}
	l.is(want)
	l.refused(l.try(create), providers.ErrConflict, "already exists")
	l.refused(l.try(iam.DeletePrincipal{}), providers.ErrConflict, "still has policies")
	l.refused(l.try(iam.AttachPrincipalPolicy{ARN: policy + "-gone"}), providers.ErrNotFound, "-gone")
	l.refused(l.try(iam.PutPrincipalPolicy{Name: "bad", Document: "{}"}), providers.ErrInvalid, "malformed")

	removals := []iam.PrincipalChange{iam.RemoveTags{Keys: []string{"empty"}}, iam.DetachPrincipalPolicy{ARN: policy}, iam.DeletePrincipalPolicy{Name: "Read"}}
	l.apply(removals...)
	l.apply(removals...)
	l.apply(iam.SetTags{Tags: tags{"Team": "b"}})
	want.Tags, want.Policies, want.InlinePolicies = tags{"Team": "b"}, nil, nil
	if whole {
		l.apply(iam.SetBoundary{ARN: other})
		want.Boundary = other
	}
	if l.Kind == iam.Role {
		l.apply(iam.SetTrustPolicy{Document: trustsNobody}, iam.SetMaxSessionDuration{Duration: 3 * time.Hour})
		want.TrustPolicy, want.MaxSessionDuration = trustsNobody, 3*time.Hour
	} else {
		if whole {
			l.apply(iam.MoveUser{Path: "/moved/"})
			want.Path, want.ARN = "/moved/", strings.Replace(want.ARN, "/shop/", "/moved/", 1)
		}
		l.holdsKeys(want)
	}
	l.is(want)

	l.apply(iam.DeletePrincipal{}, iam.DeletePrincipal{})
	l.apply(removals...)
	l.is(iam.PrincipalState{})
	l.refused(l.try(iam.SetTags{Tags: tags{"a": "b"}}), providers.ErrNotFound, l.String())
}

func (l *life) holdsKeys(want iam.PrincipalState) {
	ctx := l.t.Context()
	id, secret, err := l.api().CreateAccessKey(ctx, l.Name)
	l.h.Must(err)
	if used, err := l.api().AccessKeyLastUsed(ctx, id); err != nil || !used.IsZero() {
		l.t.Errorf("an unused key was used at %v, %v", used, err)
	}
	if ok, err := l.api().TryAccessKey(ctx, id, secret); !ok {
		l.t.Errorf("the key is refused: %v", err)
	}
	for _, active := range []bool{false, true} {
		l.apply(iam.SetAccessKeyActive{ID: id, Active: active})
		want.AccessKeys = []iam.AccessKey{{ID: id, Active: active}}
		l.is(want)
	}
	second, _, err := l.api().CreateAccessKey(ctx, l.Name)
	l.h.Must(err)
	_, _, err = l.api().CreateAccessKey(ctx, l.Name)
	l.refused(err, providers.ErrQuota, "2 access keys")
	l.apply(iam.DeleteAccessKey{ID: id}, iam.DeleteAccessKey{ID: id}, iam.SetAccessKeyActive{ID: id}, iam.DeleteAccessKey{ID: second})
	l.refused(l.try(iam.SetAccessKeyActive{ID: id, Active: true}), providers.ErrNotFound, "no access key")
}
