package strictstores

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var (
	parameterName = regexp.MustCompile(`^([\w.-]+|(/[\w.-]+){1,15})$`)
	reservedName  = regexp.MustCompile(`(?i)^/?(aws|ssm)`)
	reference     = regexp.MustCompile(`(?s)\{\{.*\}\}`)
)

// settings are what each PutParameter replaces.
type settings struct {
	Name, Value, Type, KeyID, Tier, Description, AllowedPattern, DataType string
}

type parameter struct {
	settings
	// values holds that of each version, the first of which is 1.
	values []string
	labels map[string]int
	tags   tags
}

type parametersInput struct {
	settings
	ResourceType, ResourceID, NextToken string
	Overwrite, WithDecryption           bool
	Tags                                []tag
	TagKeys, Names                      []string
	MaxResults                          int
	ParameterFilters                    []parameterFilter
}

type parameterFilter struct {
	Key, Option string
	Values      []string
}

func withSlash(name string) string { return "/" + strings.TrimPrefix(name, "/") }

func (s *Server) parameterStore(action string, in parametersInput) (object, *fault) {
	switch action {
	case "PutParameter":
		return s.putParameter(in)
	case "DescribeParameters":
		return s.describeParameters(in)
	case "GetParameters":
		return s.getParameters(in)
	case "GetParameter":
		found, failed := s.getParameter(in.Name, in.WithDecryption)
		return object{"Parameter": found}, failed
	case "DeleteParameter":
		if s.parameters[withSlash(in.Name)] == nil {
			return nil, &fault{Code: "ParameterNotFound"}
		}
		delete(s.parameters, withSlash(in.Name))
		return object{}, nil
	}
	switch found := s.parameters[withSlash(in.ResourceID)]; {
	case in.ResourceType != "Parameter":
		return nil, &fault{Code: "InvalidResourceType"}
	case found == nil:
		return nil, &fault{Code: "InvalidResourceId"}
	case action == "ListTagsForResource":
		return object{"TagList": found.tags.list()}, nil
	case action == "AddTagsToResource":
		return object{}, found.tags.add(in.Tags)
	case action == "RemoveTagsFromResource":
		found.tags.remove(in.TagKeys)
		return object{}, nil
	}
	return nil, &fault{"UnknownOperationException", action}
}

// Label moves a label to a version of a parameter.
func (s *Server) Label(name, label string, version int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.parameters[withSlash(name)].labels[label] = version
}

// getParameter takes a name, which may end in a colon and a version or a label.
func (s *Server) getParameter(selected string, decrypt bool) (object, *fault) {
	if failed := s.refuses(selected); failed != nil {
		return nil, failed
	}
	name, selector, pinned := strings.Cut(selected, ":")
	found := s.parameters[withSlash(name)]
	if found == nil {
		return nil, &fault{Code: "ParameterNotFound"}
	}
	answer, version := object{"Name": found.Name, "Type": found.Type}, len(found.values)
	if pinned {
		number, _ := strconv.Atoi(selector) // A label never starts with a digit.
		answer["Selector"], version = ":"+selector, cmp.Or(number, found.labels[selector])
	}
	if version < 1 || version > len(found.values) {
		return nil, &fault{Code: "ParameterVersionNotFound"}
	}
	answer["Version"], answer["Value"] = version, found.values[version-1]
	if found.Type == "SecureString" && !decrypt {
		answer["Value"] = "ciphertext"
	}
	return answer, nil
}

func (s *Server) putParameter(in parametersInput) (object, *fault) {
	found, limit := s.parameters[withSlash(in.Name)], 4096
	if in.Tier = cmp.Or(in.Tier, "Standard"); in.Tier == "Advanced" {
		limit *= 2
	}
	switch {
	case !parameterName.MatchString(in.Name), reservedName.MatchString(in.Name):
		return nil, invalid("The name is not valid.")
	case in.Value == "", len(in.Value) > limit, reference.MatchString(in.Value):
		return nil, invalid("The value is not valid.")
	case in.Overwrite && len(in.Tags) > 0:
		return nil, invalid("Tags and overwrite can't be used together.")
	case in.Type == "", in.KeyID != "" && in.Type != "SecureString":
		return nil, invalid("The type is missing, or takes no KeyId.")
	case found == nil:
		found = &parameter{tags: tags{}, labels: map[string]int{}}
	case !in.Overwrite:
		return nil, &fault{Code: "ParameterAlreadyExists"}
	case found.Type != in.Type:
		return nil, &fault{Code: "HierarchyTypeMismatchException"}
	case found.Tier == "Advanced" && in.Tier != found.Tier:
		return nil, invalid("An advanced parameter can't be made a standard one.")
	}
	if failed := found.tags.add(in.Tags); failed != nil {
		return nil, failed
	}
	if in.Type == "SecureString" {
		in.KeyID = cmp.Or(in.KeyID, "alias/aws/ssm")
	}
	found.settings = in.settings
	found.values = append(found.values, in.Value)
	s.parameters[withSlash(in.Name)] = found
	return object{"Version": len(found.values)}, nil
}

func (s *Server) describeParameters(in parametersInput) (object, *fault) {
	names := slices.Sorted(maps.Keys(s.parameters))
	for _, filter := range in.ParameterFilters {
		passes := filter.test()
		if passes == nil {
			return nil, &fault{Code: "InvalidFilterValue"}
		}
		names = slices.DeleteFunc(names, func(name string) bool { return !passes(s.parameters[name]) })
	}
	return s.page(names, in.NextToken, in.MaxResults, 50, "Parameters", func(name string) object {
		p := s.parameters[name]
		described := object{
			"Name": p.Name, "Type": p.Type, "KeyId": p.KeyID, "Tier": p.Tier, "Version": len(p.values),
			"Description": p.Description, "AllowedPattern": p.AllowedPattern, "DataType": cmp.Or(p.DataType, "text"),
		}
		maps.DeleteFunc(described, func(_ string, value any) bool { return value == "" })
		return described
	})
}

// test returns nil for a filter that AWS refuses, or that the fake does not know.
func (f parameterFilter) test() func(*parameter) bool {
	if len(f.Values) != 1 || f.Values[0] == "" {
		return nil
	}
	value := f.Values[0]
	switch key, isTag := strings.CutPrefix(f.Key, "tag:"); {
	case isTag && f.Option == "Equals":
		return func(p *parameter) bool { return p.tags[key] == value }
	case f.Key == "Name" && f.Option == "Equals":
		return func(p *parameter) bool { return withSlash(p.Name) == withSlash(value) }
	case f.Key == "Path" && f.Option == "Recursive" && value[0] == '/':
		return func(p *parameter) bool {
			return strings.HasPrefix(withSlash(p.Name), strings.TrimSuffix(value, "/")+"/")
		}
	}
	return nil
}
