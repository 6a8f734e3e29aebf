package strictiam

import (
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
)

// policySet is the policies of a group, a user or a role. A write replaces its fields, and never changes what they hold.
type policySet struct {
	policies []string                // sorted
	inline   map[string]inlinePolicy // by folded name
}

type inlinePolicy struct{ name, document string }

type wireAttached struct{ PolicyName, PolicyArn string }

type wireInline struct{ PolicyName, PolicyDocument string }

func newPolicySet(arns []string, documents map[string]string) policySet {
	set := policySet{policies: slices.Compact(slices.Sorted(slices.Values(arns))), inline: map[string]inlinePolicy{}}
	for name, document := range documents {
		set.inline[fold(name)] = inlinePolicy{name, document}
	}
	return set
}

func (p policySet) exportPolicies() (arns []string, documents map[string]string) {
	documents = map[string]string{}
	for _, policy := range p.inline {
		documents[policy.name] = policy.document
	}
	return append(arns, p.policies...), documents
}

func (p policySet) wirePolicies() (managed []wireAttached, inline []wireInline) {
	for _, arn := range p.policies {
		managed = append(managed, attached(arn))
	}
	for _, policy := range p.inline {
		inline = append(inline, policy.wire())
	}
	return managed, inline
}

func attached(arn string) wireAttached {
	return wireAttached{PolicyName: path.Base(arn), PolicyArn: arn}
}

func (p inlinePolicy) wire() wireInline {
	return wireInline{PolicyName: p.name, PolicyDocument: percentEncode(p.document)}
}

// percentEncode follows RFC 3986, where a space is never a plus sign.
func percentEncode(document string) string {
	return strings.ReplaceAll(url.QueryEscape(document), "+", "%20")
}

func (s *Server) readPolicies(kind string, p policySet, call Call) (any, *Fault) {
	switch call.Action {
	case "ListAttached" + kind + "Policies":
		return s.list(call.Params, p.policies, func(page *wirePage, arn string) {
			page.Attached = append(page.Attached, attached(arn))
		})
	case "List" + kind + "Policies":
		return s.list(call.Params, slices.Sorted(maps.Keys(p.inline)), func(page *wirePage, key string) {
			page.PolicyNames = append(page.PolicyNames, p.inline[key].name)
		})
	case "Get" + kind + "Policy":
		policy, ok := p.inline[fold(call.Params.Get("PolicyName"))]
		if !ok {
			return nil, noSuch(fold(kind)+" policy", call.Params.Get("PolicyName"))
		}
		return policy.wire(), nil
	}
	return nil, noAction(call)
}

// policyWrite returns nil for an action that is no write to the policies of that kind of thing.
func (s *Server) policyWrite(kind, action string) func(*policySet, url.Values) *Fault {
	write := map[string]func(*policySet, string, url.Values) *Fault{
		"Attach" + kind + "Policy": s.attachPolicy,
		"Detach" + kind + "Policy": detachPolicy,
		"Put" + kind + "Policy":    putInline,
		"Delete" + kind + "Policy": deleteInline,
	}[action]
	if write == nil {
		return nil
	}
	return func(p *policySet, params url.Values) *Fault { return write(p, kind, params) }
}

func (s *Server) attachable(arn string) *Fault {
	if !s.policies[arn] {
		return faultf(http.StatusNotFound, "NoSuchEntity", "Policy %s does not exist or is not attachable.", arn)
	}
	return nil
}

func (s *Server) attachPolicy(p *policySet, kind string, params url.Values) *Fault {
	arn := params.Get("PolicyArn")
	if fault := s.attachable(arn); fault != nil {
		return fault
	}
	if p.policies = with(p.policies, arn); len(p.policies) > managedPolicies {
		return overQuota("PoliciesPer"+kind, managedPolicies)
	}
	return nil
}

func detachPolicy(p *policySet, _ string, params url.Values) *Fault {
	arn := params.Get("PolicyArn")
	if !has(p.policies, arn) {
		return faultf(http.StatusNotFound, "NoSuchEntity", "Policy %s was not found.", arn)
	}
	p.policies = without(p.policies, arn)
	return nil
}

func putInline(p *policySet, kind string, params url.Values) *Fault {
	put := inlinePolicy{name: params.Get("PolicyName"), document: params.Get("PolicyDocument")}
	if !validDocument(put.document) {
		return malformed("Syntax errors in policy.")
	}
	inline := map[string]inlinePolicy{}
	maps.Copy(inline, p.inline)
	if existing, ok := inline[fold(put.name)]; ok {
		put.name = existing.name
	}
	inline[fold(put.name)] = put
	size := 0
	for _, policy := range inline {
		size += documentSize(policy.document)
	}
	if size > inlineCharacters[kind] {
		return overQuota(kind+"PolicySize", inlineCharacters[kind])
	}
	p.inline = inline
	return nil
}

func deleteInline(p *policySet, kind string, params url.Values) *Fault {
	name := params.Get("PolicyName")
	if _, ok := p.inline[fold(name)]; !ok {
		return noSuch(fold(kind)+" policy", name)
	}
	p.inline = maps.Clone(p.inline)
	delete(p.inline, fold(name))
	return nil
}

func malformed(why string) *Fault {
	return faultf(http.StatusBadRequest, "MalformedPolicyDocument", "%s", why)
}
