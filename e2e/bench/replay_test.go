package bench

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/e2e/internal/harness"
	"github.com/credkeel/credkeel/e2e/internal/strictiam"
)

// script is the requests that the operator was seen to make for one object.
type script struct {
	requests []scripted
	// names are those of the object and its site, which a replay exchanges for others as long.
	names []string
}

type scripted struct {
	harness.Request
	toKubernetes bool
}

var (
	// digest ends the name of a record, which thus does not show whose it is.
	digest        = regexp.MustCompile(`-[0-9a-f]{32}\b`)
	versionInJSON = regexp.MustCompile(`"resourceVersion":"\d+"`)
	// signedFor finds the key and the service in an AWS signature.
	signedFor = regexp.MustCompile(`Credential=(\w+)/\d+/[\w-]+/(\w+)/`)
)

// record leaves out the watches, which serve all objects, and the event, which trails the work.
func (s *site) record() script {
	api := s.KubernetesProxy()
	s.operator = s.launch(harness.Through(api))
	defer s.operator.Stop()
	var mu sync.Mutex
	var seen []scripted
	for _, proxy := range []*harness.Proxy{api, s.backend} {
		proxy.After(func(request harness.Request) {
			mu.Lock()
			defer mu.Unlock()
			seen = append(seen, scripted{request, proxy == api})
		}, harness.Not(harness.Path("/events")))
	}
	follow := func(object client.Object) (requests []scripted) {
		s.Eventually(func() error {
			mu.Lock()
			defer mu.Unlock()
			if !slices.ContainsFunc(seen, func(r scripted) bool { return r.reportsReady(object) }) {
				return fmt.Errorf("%s is not Ready", object.GetName())
			}
			requests, seen = seen, nil
			return nil
		})
		return slices.DeleteFunc(requests, func(r scripted) bool {
			return !strings.Contains(r.Path+string(r.Body), object.GetName()) && !digest.MatchString(r.Path) && !r.triesKey()
		})
	}

	// The first object pays for what is done once, such as a login.
	follow(s.add(0))
	object := s.add(1)
	return script{follow(object), s.names(object)}
}

// triesKey reports whether the request is signed with a key that the operator has just made.
func (r scripted) triesKey() bool {
	scope := signedFor.FindStringSubmatch(r.Header.Get("Authorization"))
	return scope != nil && scope[1] != strictiam.AccessKeyID
}

func (r scripted) reportsReady(object client.Object) bool {
	return strings.HasSuffix(r.Path, object.GetName()+"/status") && r.Status == http.StatusOK && bytes.Contains(r.Body, []byte(corev1alpha1.ReasonSynced))
}

// replay creates n objects, and returns a function that times a plain client on them.
func (s *site) replay(recorded script, n int) func() time.Duration {
	objects, all := s.fill(n)
	player := s.newPlayer(recorded)
	return func() time.Duration {
		return s.untilReady([]load{all}, func() { s.each(n, func(i int) error { return player.play(objects[i]) }) })
	}
}

// player is a plain client: it has no start-up, cache, plan, event or pause.
type player struct {
	*site
	script
	toAPI, toBackend *http.Client
	decoder          runtime.Decoder
	protobuf         runtime.Encoder
}

func (s *site) newPlayer(recorded script) *player {
	toAPI, err := rest.HTTPClientFor(s.Stack.Kubernetes.Config())
	s.Must(err)
	scheme := s.Client.Scheme()
	s.Must(metav1.AddMetaToScheme(scheme))
	return &player{
		site: s, script: recorded, toAPI: toAPI, toBackend: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}},
		decoder: serializer.NewCodecFactory(scheme).UniversalDeserializer(), protobuf: protobuf.NewSerializer(scheme, scheme),
	}
}

// play makes the script's requests for another object, and fails unless they get the same answers.
func (p *player) play(object client.Object) error {
	var pairs []string
	for i, name := range p.site.names(object) {
		if name != "" {
			pairs = append(pairs, p.script.names[i], name)
		}
	}
	replacer, own := strings.NewReplacer(pairs...), sha256.Sum256([]byte(object.GetName()))
	rename := func(text string) string {
		return digest.ReplaceAllString(replacer.Replace(text), "-"+hex.EncodeToString(own[:16]))
	}

	versions := map[string]string{keyOf(object): object.GetResourceVersion()}
	for _, r := range p.requests {
		r.Path, r.Body = rename(r.Path), []byte(rename(string(r.Body)))
		var err error
		if r.toKubernetes {
			err = p.askKubernetes(r.Request, object, versions)
		} else {
			_, err = p.send(p.toBackend, p.backend.URL, r.Request)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// askKubernetes bases each write on the last answer. Only the object itself is written as JSON.
func (p *player) askKubernetes(r harness.Request, object client.Object, versions map[string]string) error {
	if r.Header.Get("Content-Type") != runtime.ContentTypeProtobuf {
		r.Body = versionInJSON.ReplaceAll(r.Body, fmt.Appendf(nil, `"resourceVersion":%q`, versions[keyOf(object)]))
	} else if r.Method == http.MethodPut {
		update, err := p.decode(r.Body)
		if err != nil {
			return err
		}
		update.SetUID("")
		update.SetResourceVersion(versions[keyOf(update)])
		if r.Body, err = runtime.Encode(p.protobuf, update); err != nil {
			return err
		}
	}
	reply, err := p.send(p.toAPI, p.Stack.Kubernetes.URL, r)
	if err != nil || r.Status >= http.StatusBadRequest {
		return err
	}
	stored, err := p.decode(reply)
	if err != nil {
		return err
	}
	if stored.GetUID() == object.GetUID() {
		versions[keyOf(object)] = stored.GetResourceVersion()
	} else {
		versions[keyOf(stored)] = stored.GetResourceVersion()
	}
	return nil
}

func keyOf(object client.Object) string {
	return fmt.Sprintf("%T %s", object, client.ObjectKeyFromObject(object))
}

func (p *player) decode(body []byte) (client.Object, error) {
	decoded, err := runtime.Decode(p.decoder, body)
	if err != nil {
		return nil, err
	}
	return decoded.(client.Object), nil
}

func (p *player) send(via *http.Client, server string, r harness.Request) ([]byte, error) {
	request, err := http.NewRequestWithContext(p.Context(), r.Method, server+r.Path, bytes.NewReader(r.Body))
	if err != nil {
		return nil, err
	}
	request.URL.RawQuery, request.Header = r.Query.Encode(), r.Header.Clone()
	if err := p.logIn(request, r); err != nil {
		return nil, err
	}
	reply, err := via.Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != r.Status {
		err = fmt.Errorf("%s: the operator got %d, and the plain client %s: %s", r, r.Status, reply.Status, body)
	}
	return body, err
}

// logIn replaces the credentials that hold for one request, or for one broker.
func (p *player) logIn(request *http.Request, r harness.Request) error {
	if _, _, basic := request.BasicAuth(); basic {
		request.SetBasicAuth(p.Stack.RabbitMQ.Username, p.Stack.RabbitMQ.Password)
	}
	scope := signedFor.FindStringSubmatch(r.Header.Get("Authorization"))
	if scope == nil {
		return nil
	}
	request.Header = http.Header{"Content-Type": r.Header["Content-Type"]}
	keys, sum := aws.Credentials{AccessKeyID: strictiam.AccessKeyID, SecretAccessKey: strictiam.SecretAccessKey}, sha256.Sum256(r.Body)
	return v4.NewSigner().SignHTTP(p.Context(), keys, request, hex.EncodeToString(sum[:]), scope[2], region, time.Now())
}
