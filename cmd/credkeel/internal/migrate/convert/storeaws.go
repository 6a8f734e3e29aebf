package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	secretsv1alpha1 "github.com/credkeel/credkeel/apis/secrets/v1alpha1"
	"github.com/credkeel/credkeel/providers/store"
)

type awsProvider struct {
	Service           string   `json:"service"`
	Region            string   `json:"region"`
	Prefix            string   `json:"prefix"`
	Role              string   `json:"role"`
	ExternalID        string   `json:"externalID"`
	SessionTagsPolicy string   `json:"sessionTagsPolicy"`
	Auth              awsLogin `json:"auth"`
	// Deletion says how soon a deleted secret is gone for good.
	Deletion json.RawMessage `json:"secretsManager"`
}

type awsLogin struct {
	SecretRef *awsKeys `json:"secretRef"`
	JWT       *struct {
		Account accountSelector `json:"serviceAccountRef"`
	} `json:"jwt"`
}

type awsKeys struct {
	ID      keySelector  `json:"accessKeyIDSecretRef"`
	Key     keySelector  `json:"secretAccessKeySecretRef"`
	Session *keySelector `json:"sessionTokenSecretRef"`
}

func (s *storeConversion) awsKeys(keys awsKeys) *corev1alpha1.SecretRef {
	ref := s.secret(keys.ID, "AWS_ACCESS_KEY_ID")
	s.alsoIn(keys.ID, keys.Key, "AWS_SECRET_ACCESS_KEY")
	if keys.Session != nil {
		s.alsoIn(keys.ID, *keys.Session, "AWS_SESSION_TOKEN")
	}
	return &ref
}

func (a *awsProvider) parameters() bool { return a.Service == "ParameterStore" }

func (a *awsProvider) backend(s *storeConversion) (corev1alpha1.BackendSpec, string) {
	switch {
	case !a.parameters() && a.Service != "SecretsManager":
		s.fail(unsupported("service", a.Service, "a Backend reads SecretsManager and ParameterStore"))
	case cmp.Or(a.SessionTagsPolicy, "None") != "None":
		s.fail(unsupported("sessionTagsPolicy", a.SessionTagsPolicy, "a Backend sends no session tags, and the role's policy may rest on them"))
	case strings.ContainsAny(a.Prefix, "*{:"):
		s.fail(unsupported("prefix", a.Prefix, "give the start of a plain name"))
	case s.clusterWide && !a.parameters() && strings.HasPrefix("ssm", strings.TrimLeft(a.Prefix, "/")): //nolint:gocritic // The prefix is to be the start of "ssm".
		s.item.note("its grants cover Parameter Store too, if the login may read there; narrow their paths if it may")
	}
	if a.Deletion != nil {
		s.item.note("a secret that a push deletes can now be recovered for 30 days, whatever secretsManager says")
	}
	return corev1alpha1.BackendSpec{AWS: a.login(s)}, a.path(a.Prefix) + "**"
}

func (a *awsProvider) login(s *storeConversion) *corev1alpha1.AWS {
	const roleAnnotation = "eks.amazonaws.com/role-arn"
	spec := &corev1alpha1.AWS{Region: a.Region, RoleARN: a.Role}
	if a.Role != "" {
		spec.ExternalID = a.ExternalID
	}
	var account *accountSelector
	if jwt := a.Auth.JWT; jwt != nil {
		account = &jwt.Account
	} else if keys := a.Auth.SecretRef; keys != nil {
		spec.SecretRef = s.awsKeys(*keys)
		return spec
	}
	if s.keyless(account) == asOperator {
		if account != nil && a.Role == "" {
			spec.RoleARN = s.annotation(*account, roleAnnotation)
		}
		s.noteOperator("assume", spec.RoleARN)
		return spec
	}
	if a.Role != "" {
		s.fail(errors.New("it assumes a role from its ServiceAccount's, and a Backend takes one step; let the role trust the ServiceAccount, annotate that with it, and drop role"))
	}
	spec.ServiceAccountName, spec.RoleARN, spec.Audience = account.Name, s.annotation(*account, roleAnnotation), s.annotation(*account, "eks.amazonaws.com/audience")
	if spec.RoleARN == "" {
		s.fail(fmt.Errorf("ServiceAccount %q has no annotation %s", account.Name, roleAnnotation))
	}
	return spec
}

func (a *awsProvider) path(name string) string {
	if a.parameters() {
		return store.ParameterPrefix + "/" + strings.TrimPrefix(name, "/")
	}
	return name
}

func (a *awsProvider) source(key, version string) (_ secretsv1alpha1.Source, err error) {
	name := a.Prefix + key
	if arn.IsARN(name) {
		if name, err = a.nameIn(name); err != nil {
			return secretsv1alpha1.Source{}, unsupported("the ARN", a.Prefix+key, err.Error())
		}
	}
	switch plain, selector, selects := strings.Cut(name, ":"); {
	case selects && a.parameters() && version == "":
		name, version = plain, selector
	case selects:
		// As a path, ssm:/name would lead out of Secrets Manager.
		return secretsv1alpha1.Source{}, unsupported("the key", key, "a name has no colon")
	case !a.parameters():
		version = strings.TrimPrefix(version, "uuid/")
	}
	return checkedSource(corev1alpha1.BackendSpec{AWS: &corev1alpha1.AWS{}}, a.path(name), version)
}

var (
	// Secrets Manager ends a secret's ARN with six random characters, which a partial ARN leaves out.
	arnSuffix = regexp.MustCompile(`^(.+)-([A-Za-z0-9]{6})$`)
	// Few random suffixes look like this, and many names end so, as db-secret does.
	wordLike = regexp.MustCompile(`^([A-Z]?[a-z]*|[A-Z]*)[0-9]*$`)
)

// nameIn returns the name that means the same to the store as an ARN. A name in another account
// or region is another secret, and only a role shows which account a store is in.
func (a *awsProvider) nameIn(text string) (string, error) {
	service, kind := "secretsmanager", "secret:"
	if a.parameters() {
		service, kind = "ssm", "parameter/"
	}
	target, err := arn.Parse(text)
	name, fits := strings.CutPrefix(target.Resource, kind)
	role, noRole := arn.Parse(a.Role)
	switch {
	case err != nil || !fits || target.Service != service:
		return "", fmt.Errorf("it names nothing in %s", a.Service)
	case target.Region != a.Region:
		return "", fmt.Errorf("the store is in region %s; use a store in the ARN's", a.Region)
	case noRole != nil:
		return "", errors.New("the store has no role that shows which account it is in; if that is the ARN's, write the name instead")
	case role.AccountID != target.AccountID || role.Partition != target.Partition:
		return "", fmt.Errorf("the store is in account %s; use a store with a role in the ARN's", role.AccountID)
	}
	parts := arnSuffix.FindStringSubmatch(name)
	switch {
	case a.parameters() || parts == nil:
		return name, nil
	case wordLike.MatchString(parts[2]):
		return "", fmt.Errorf("the secret is called %q if the ARN is complete, and %q if it is partial; write the name instead", parts[1], name)
	default:
		return parts[1], nil
	}
}

// search leaves out the prefix, as External Secrets does.
func (a *awsProvider) search(item *Item, f findRef) (secretsv1alpha1.DataSource, error) {
	if !strings.HasPrefix(a.path(f.Path), a.path(a.Prefix)) && !strings.HasPrefix(a.path(f.Path)+"/", a.path(a.Prefix)) {
		return secretsv1alpha1.DataSource{}, fmt.Errorf("its find looks outside the store's prefix %q, which External Secrets does not apply to it; start find.path with the prefix", a.Prefix)
	}
	if a.parameters() {
		return under(a.path(f.Path), f.byNameElseTags()), f.needsCondition()
	}
	if len(f.Tags) > 0 {
		item.note("find now takes only secrets whose tags match in full, and not those whose tags merely start so")
	}
	from := under(cmp.Or(f.Path, "/"), f.byNameAndTags())
	if f.Path != "" {
		// A path also lists the names that differ from it by a leading slash.
		from.Include = secretsv1alpha1.FieldPatterns{f.Path + "*"}
	}
	return from, f.needsCondition()
}

func (a *awsProvider) field(entry pushedKey) (string, error) {
	if !a.parameters() {
		return entry.jsonField()
	}
	var metadata struct {
		Spec struct {
			EncodeAsDecoded bool `json:"encodeAsDecoded"`
		} `json:"spec"`
	}
	_ = json.Unmarshal(entry.metadata, &metadata) // There may be none.
	if entry.key == "" && !metadata.Spec.EncodeAsDecoded {
		return "", errors.New("it writes the whole Secret to a parameter with each value in base64, and a SecretPush writes them as they are; set encodeAsDecoded")
	}
	return "", nil // External Secrets ignores the property.
}

func (a *awsProvider) server() string {
	role, _ := arn.Parse(a.Role)
	return "aws " + a.Region + " " + role.AccountID
}
