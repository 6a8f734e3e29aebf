package user

import (
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	brokerv1alpha1 "github.com/credkeel/credkeel/apis/broker/v1alpha1"
	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/credential"
	"github.com/credkeel/credkeel/providers/broker"
)

func secretOf(pairs ...string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "s"}, Data: map[string][]byte{}}
	for i := 0; i < len(pairs); i += 2 {
		secret.Data[pairs[i]] = []byte(pairs[i+1])
	}
	return secret
}

func TestResolveCredentials(t *testing.T) {
	const fresh = "(fresh)"
	hash := broker.HashPassword("hunter2").Hash
	login := secretOf("username", "u", "password", "hunter2")
	revoked := login.DeepCopy()
	revoked.Annotations = map[string]string{"credkeel.io/revoked-at": "1"}
	record := secretOf(revokedRequestKey, "1", revokedHashKey, hash)

	for name, tc := range map[string]struct {
		spec, revokeAt string
		status         brokerv1alpha1.UserStatus
		secrets        secrets

		username, password string
		locked             bool
		problem            string
	}{
		"nothing yet":                  {username: "shop.orders", password: fresh},
		"the Secret is the truth":      {secrets: secrets{generated: login}, username: "u", password: "hunter2"},
		"the spec wins over it":        {spec: "v", secrets: secrets{generated: login}, username: "v", password: "hunter2"},
		"a moved Secret carries both":  {secrets: secrets{former: login}, username: "u", password: "hunter2"},
		"a lost Secret keeps the name": {status: brokerv1alpha1.UserStatus{Username: "u"}, username: "u", password: fresh},
		"unless status is nonsense":    {status: brokerv1alpha1.UserStatus{Username: "u~alt"}, username: "shop.orders", password: fresh},
		"an emptied password is drawn": {secrets: secrets{generated: secretOf("username", "u", "password", "")}, username: "u", password: fresh},
		"only a username imported":     {secrets: secrets{imported: secretOf("username", "i"), generated: login}, username: "i", password: "hunter2"},
		"only a password imported":     {secrets: secrets{imported: secretOf("password", "p")}, username: "shop.orders", password: "p"},
		"the hash wins":                {secrets: secrets{imported: secretOf("username", "u", "password", "p", "passwordHash", hash)}, username: "u"},

		"a revocation draws anew":    {revokeAt: "1", secrets: secrets{generated: login}, username: "u", password: fresh},
		"but not after a restore":    {revokeAt: "1", secrets: secrets{generated: revoked}, username: "u", password: "hunter2"},
		"an import is locked":        {revokeAt: "1", secrets: secrets{imported: login}, username: "u", password: "hunter2", locked: true},
		"without the annotation too": {secrets: secrets{imported: login, revoked: record}, username: "u", password: "hunter2", locked: true},
		"and without the record": {
			status:  brokerv1alpha1.UserStatus{Revocation: &brokerv1alpha1.Revocation{Request: "1", Locked: true}},
			secrets: secrets{imported: login}, username: "u", password: "hunter2", locked: true,
		},
		"until the password changes": {
			revokeAt: "1", secrets: secrets{imported: secretOf("username", "u", "password", "p"), revoked: record}, username: "u", password: "p",
		},
		"a revoked import's copy is not reused": {secrets: secrets{generated: login, revoked: record}, username: "u", password: fresh},

		"disagreement":      {spec: "v", secrets: secrets{imported: login}, problem: "spec.username"},
		"misspelt keys":     {secrets: secrets{imported: secretOf("Password", "hunter2")}, problem: "none of the keys"},
		"empty password":    {secrets: secrets{imported: secretOf("password", "")}, problem: "is empty"},
		"password newline":  {secrets: secrets{generated: secretOf("password", "hunter2\n")}, problem: `the password in Secret "s" ends in a newline`},
		"username newline":  {secrets: secrets{imported: secretOf("username", "u\r\n")}, problem: `the username in Secret "s" ends in a newline`},
		"hash newline":      {secrets: secrets{imported: secretOf("passwordHash", "\n")}, problem: "ends in a newline"},
		"password for hash": {secrets: secrets{imported: secretOf("passwordHash", "hunter2")}, problem: "not a salted"},
		"reserved suffix":   {secrets: secrets{generated: secretOf("username", "u~alt")}, problem: "reserved"},
		"dot segment":       {secrets: secrets{generated: secretOf("username", "..")}, problem: "reserves"},
		"terminal escape":   {secrets: secrets{imported: secretOf("username", "u\x1b[2J")}, problem: "control character"},
		"huge password":     {secrets: secrets{imported: secretOf("password", strings.Repeat("p", 4097))}, problem: "4096 bytes"},
	} {
		t.Run(name, func(t *testing.T) {
			user := &brokerv1alpha1.User{Spec: brokerv1alpha1.UserSpec{Username: tc.spec}, Status: tc.status}
			user.Namespace, user.Name = "shop", "orders"
			user.Annotations = map[string]string{brokerv1alpha1.RevokeAtAnnotation: tc.revokeAt}
			got, err := resolveCredentials(user, tc.secrets)
			if err != nil || tc.problem != "" {
				if err == nil || tc.problem == "" || !strings.Contains(err.Error(), tc.problem) || strings.Contains(err.Error(), "hunter2") {
					t.Fatalf("error = %v, want %q", err, tc.problem)
				}
				return
			}
			password := got.password.text
			if got.justGenerated && len(password) == 48 {
				password = fresh
			}
			if diff := cmp.Diff([]any{tc.username, tc.password, tc.locked}, []any{got.username, password, got.locked}); diff != "" {
				t.Errorf("username, password, locked (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAMQPAddress(t *testing.T) {
	for backend, want := range map[corev1alpha1.RabbitMQ]string{
		{URL: "http://mq:15672/rabbit/"}:                "amqp://mq:5672",
		{URL: "HTTPS://[::1]:15671"}:                    "amqps://[::1]:5671",
		{URL: "https://mq", AMQPURL: "amqp://apps"}:     "amqp://apps:5672",
		{URL: "http://mq", AMQPURL: "AMQPS://apps:77/"}: "amqps://apps:77",
	} {
		if got, err := amqpAddress(&backend); err != nil || got.String() != want {
			t.Errorf("amqpAddress(%q, %q) = %v, %v; want %v", backend.URL, backend.AMQPURL, got, err, want)
		}
	}
}

func TestURIGivesBackWhatWentIn(t *testing.T) {
	texts := rapid.SliceOfN(rapid.StringOfN(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune(`/%?#+@: []`))), 1, 20, -1), 3, 3)
	seeded(t, 1000, texts, func(in []string) string {
		uri, err := url.Parse(string(bindingKeys(&url.URL{Scheme: "amqp", Host: "[::1]:1"}, credential.Credential{ID: in[0], Value: in[1]}, in[2])["uri"]))
		if err != nil {
			return err.Error()
		}
		password, _ := uri.User.Password()
		return cmp.Diff([]string{in[0], in[1], "/" + in[2], "[::1]:1"}, []string{uri.User.Username(), password, uri.Path, uri.Host})
	})
}
