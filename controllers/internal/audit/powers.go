package audit

import (
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/providers/iam"
)

// powers says which of an account's policies make an administrator.
type powers struct {
	account Account
	// managed is by ARN.
	managed map[string]bool
}

func newPowers(a Account) *powers {
	p := &powers{account: a, managed: map[string]bool{}}
	for arn, document := range a.Policies {
		p.managed[arn] = administers(document)
	}
	return p
}

// of describes those of some policies that make an administrator.
func (p *powers) of(attached []string, inline map[string]string) (ways []string) {
	for _, arn := range attached {
		if p.managed[arn] || KnownToAdminister(arn) {
			ways = append(ways, "policy "+path.Base(arn))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(inline)) {
		if administers(inline[name]) {
			ways = append(ways, "inline policy "+name)
		}
	}
	return ways
}

// KnownToAdminister reports whether a policy is one of AWS's own that need not be read.
func KnownToAdminister(arn string) bool {
	_, resource, _ := strings.Cut(arn, ":iam::")
	return resource == "aws:policy/AdministratorAccess" || resource == "aws:policy/IAMFullAccess"
}

// ServiceLinked reports whether a role belongs to one of AWS's services, so that nobody else can use or change it.
func ServiceLinked(role iam.PrincipalState) bool {
	return strings.HasPrefix(role.Path, "/aws-service-role/")
}

// administers reports whether a policy lets its holder give anyone, and so itself, any right. It
// errs towards yes: conditions and denials are not weighed, and a document that cannot be read counts.
func administers(document string) bool {
	var policy struct{ Statement oneOrMore[statement] }
	return json.Unmarshal([]byte(document), &policy) != nil || slices.ContainsFunc(policy.Statement, statement.administers)
}

type statement struct {
	Effect                                   string
	Action, NotAction, Resource, NotResource oneOrMore[string]
}

func (s statement) administers() bool {
	return s.Effect == "Allow" && (s.NotResource != nil || slices.ContainsFunc(s.Resource, isAllOfAKind)) && slices.ContainsFunc([]string{
		"iam:attachuserpolicy", "iam:attachgrouppolicy", "iam:attachrolepolicy",
		"iam:putuserpolicy", "iam:putgrouppolicy", "iam:putrolepolicy", "iam:createpolicyversion",
	}, s.allows)
}

func (s statement) allows(action string) bool {
	matches := func(pattern string) bool {
		matched, _ := path.Match(strings.ToLower(pattern), action) // IAM takes no pattern that is malformed here.
		return matched
	}
	if s.NotAction != nil {
		return !slices.ContainsFunc(s.NotAction, matches)
	}
	return slices.ContainsFunc(s.Action, matches)
}

// isAllOfAKind reports whether a resource stands for everything, or for every user, group, role or policy.
func isAllOfAKind(resource string) bool {
	const service, last = 2, 5
	parts := strings.SplitN(resource, ":", last+1)
	if len(parts) > service && parts[service] != "iam" && parts[service] != "*" {
		return false
	}
	return slices.Contains([]string{"*", "user/*", "group/*", "role/*", "policy/*"}, parts[len(parts)-1])
}

// oneOrMore is a list, which a policy may write as its only item.
type oneOrMore[T any] []T

func (list *oneOrMore[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]T)(list))
	}
	*list = make([]T, 1)
	return json.Unmarshal(data, &(*list)[0])
}
