package faults

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/stack"
)

// witness sees each version of each Secret, and collects the secret values and the texts that
// must not hold them.
type witness struct {
	mu       sync.Mutex
	versions int
	// latest is the resource version in which each Secret was last seen.
	latest map[types.UID]string
	// broken tells of the versions that no application could have used.
	broken []error
	values map[string]bool
	// heard says where each text was found, and holders who had each leased username.
	heard, holders map[string]string
	// draws has the objects that generate, by name.
	draws map[string]*draws
	// accessKeys has the secret half of each key that IAM has made, by id.
	accessKeys map[string]string
}

func watchSecrets(t *testing.T, cluster stack.Kubernetes) *witness {
	wit := &witness{
		latest: map[types.UID]string{}, values: map[string]bool{}, heard: map[string]string{}, holders: map[string]string{}, draws: map[string]*draws{},
		accessKeys: map[string]string{},
	}
	watcher, err := client.NewWithWatch(cluster.Config(), client.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var watching sync.WaitGroup
	t.Cleanup(func() {
		watching.Wait()
		// A round that ends early does not get to testify.
		if err := errors.Join(wit.broken...); err != nil && t.Failed() {
			t.Log(err)
		}
	})
	watching.Go(func() {
		// The pause only spaces out attempts while the API server is down.
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			wit.follow(ctx, watcher)
		}
	})
	return wit
}

func (wit *witness) follow(ctx context.Context, watcher client.WithWatch) {
	stream, err := watcher.Watch(ctx, &corev1.SecretList{})
	if err != nil {
		return
	}
	defer stream.Stop()
	for event := range stream.ResultChan() {
		if secret, ok := event.Object.(*corev1.Secret); ok {
			if secret.Annotations[corev1alpha1.OwnerAnnotation] != "" {
				wit.see(secret)
			}
			wit.mu.Lock()
			wit.latest[secret.UID] = secret.ResourceVersion
			wit.mu.Unlock()
		}
	}
}

func (wit *witness) see(secret *corev1.Secret) {
	wit.overhear("the metadata of Secret "+secret.Name, fmt.Sprint(secret.Labels, secret.Annotations))
	if strings.HasPrefix(secret.Annotations[corev1alpha1.OwnerAnnotation], "IAMUser/") {
		wit.seeKey(secret)
		return
	}
	wit.countDraw(secret)
	if strings.HasSuffix(secret.Name, "-user-previous") || strings.HasSuffix(secret.Name, keeperSuffix) {
		return // These are for the operator, and no application logs in with them.
	}
	err := usable(secret)
	if err == nil {
		wit.plant(string(secret.Data["password"]))
	}

	wit.mu.Lock()
	defer wit.mu.Unlock()
	wit.versions++
	if err != nil {
		wit.broken = append(wit.broken, err)
	} else if strings.HasPrefix(secret.Name, string(leasedSecret)) {
		wit.holders[string(secret.Data["username"])] = secret.Annotations[corev1alpha1.OwnerAnnotation]
	}
}

// usable requires a username, a password and a URI that belong together.
func usable(secret *corev1.Secret) error {
	username, password, uri := string(secret.Data["username"]), string(secret.Data["password"]), string(secret.Data["uri"])
	if username == "" || password == "" {
		return fmt.Errorf("Secret %s lacked credentials: %q", secret.Name, secret.Data)
	}
	plain, _ := url.PathUnescape(uri)
	stamp, stored := strings.CutSuffix(password, "-p")
	if !strings.Contains(plain, username+":"+password) || stored && strings.HasPrefix(stamp, "planted-") && username != stamp+"-u" {
		return fmt.Errorf("Secret %s was half updated: %q", secret.Name, secret.Data)
	}
	return nil
}

// hasSeen returns nil once the watch has got as far as these versions.
func (wit *witness) hasSeen(secrets []corev1.Secret) error {
	wit.mu.Lock()
	defer wit.mu.Unlock()
	for _, secret := range secrets {
		if wit.latest[secret.UID] != secret.ResourceVersion {
			return fmt.Errorf("version %s of Secret %s has not been seen", secret.ResourceVersion, secret.Name)
		}
	}
	return nil
}

func (wit *witness) plant(values ...string) {
	wit.mu.Lock()
	defer wit.mu.Unlock()
	for _, value := range values {
		wit.values[value], wit.values[base64.StdEncoding.EncodeToString([]byte(value))] = true, true
	}
}

func (wit *witness) overhear(where, text string) {
	wit.mu.Lock()
	defer wit.mu.Unlock()
	for line := range strings.Lines(text) {
		wit.heard[line] = where
	}
}

func (wit *witness) holderOf(username string) string {
	wit.mu.Lock()
	defer wit.mu.Unlock()
	return wit.holders[username]
}

// testify reports the broken Secrets and the secret values in what was overheard, and starts afresh.
func (wit *witness) testify() error {
	wit.mu.Lock()
	defer wit.mu.Unlock()
	findings := wit.broken
	if wit.versions == 0 {
		findings = append(findings, errors.New("no Secret was seen, so none was checked"))
	}
	places := slices.Collect(maps.Values(wit.heard))
	for _, place := range []string{"the log", "the metrics", "/events", "/status", "/configmaps"} {
		if !slices.ContainsFunc(places, func(where string) bool { return strings.Contains(where, place) }) {
			findings = append(findings, fmt.Errorf("nothing was overheard in %s, so nothing there was checked", place))
		}
	}
	values := slices.Collect(maps.Keys(wit.values))
	for text, where := range wit.heard {
		if i := slices.IndexFunc(values, func(value string) bool { return strings.Contains(text, value) }); i >= 0 {
			findings = append(findings, fmt.Errorf("the secret %q is in %s: %q", values[i], where, text))
		}
	}
	wit.versions, wit.broken = 0, nil
	clear(wit.heard)
	return errors.Join(findings...)
}

// checkHistory judges what happened during a round, which the state at its end cannot show.
func (w *world) checkHistory() {
	w.await("the witness to catch up", w.witnessCaughtUp)
	// The log also holds the events that are still to be sent.
	logs := w.operator.logs()
	for _, crash := range []string{"panic:", "fatal error:", "Recovered from a panic"} {
		if _, rest, found := strings.Cut(logs, crash); found {
			w.t.Errorf("%s%.2000s", crash, rest)
		}
	}
	for _, r := range slices.Concat(
		w.toBroker.Requests(harness.Writes, harness.Path(bystander)),
		w.toIAM.Requests(harness.Writes, harness.Body(bystander)),
		w.toVault.Requests(harness.Writes, harness.Path(pushedFolder+bystander)),
	) {
		w.t.Errorf("the operator wrote to what is the bystander's: %s %s", r, r.Body)
	}
	w.checkWritesToPrincipals()

	w.witness.overhear("the log", logs)
	// Every event, status and record passes the proxy, also one that is soon overwritten.
	for _, r := range w.toAPI.Requests(harness.Writes, harness.Not(harness.Path("/secrets/")), harness.Not(createsSecret)) {
		w.witness.overhear(r.String(), string(r.Body))
	}
	for _, r := range w.toVault.Requests() {
		if token := r.Header.Get("X-Vault-Token"); token != "" {
			w.witness.plant(token)
		}
	}
	if err := w.witness.testify(); err != nil {
		w.t.Error(err)
	}
	for _, proxy := range []*harness.Proxy{w.toAPI, w.toBroker, w.toVault, w.toIAM} {
		proxy.Reset()
	}
	w.iam.ResetCalls()
}

func (w *world) witnessCaughtUp() error {
	var secrets corev1.SecretList
	if err := w.Client.List(w.Context(), &secrets); err != nil {
		return err
	}
	return w.witness.hasSeen(secrets.Items)
}

func createsSecret(r harness.Request) bool { return strings.HasSuffix(r.Path, "/secrets") }

// nothingPiledUp allows for full pools of idle connections, each with its two goroutines, and for
// one Vault token per start or lost login.
func (w *world) nothingPiledUp() error {
	const (
		idleConnections = 45
		// Logins can also be lost by chance: to a timeout on a busy machine, or to the seal.
		spareTokens = 3
	)
	now, err := w.operator.load()
	if err != nil {
		return err
	}
	accessors, err := w.Vault().Logical().List("auth/token/accessors")
	if err != nil {
		return err
	}
	tokens := len(accessors.Data["keys"].([]any)) - 1 // One is the root token.
	return errors.Join(
		atMost("open files", w.atRest.files+idleConnections, now.files),
		atMost("goroutines", w.atRest.goroutines+2*idleConnections, now.goroutines),
		atMost("Vault tokens", int(w.logins.Load())+spareTokens, tokens),
	)
}

func atMost(what string, want, got int) error {
	if got > want {
		return fmt.Errorf("there are %d %s, want at most %d", got, what, want)
	}
	return nil
}
