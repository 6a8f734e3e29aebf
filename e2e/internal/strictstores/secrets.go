package strictstores

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	current  = "AWSCURRENT"
	previous = "AWSPREVIOUS"
)

var secretName = regexp.MustCompile(`^[A-Za-z0-9/_+=.@-]{1,512}$`)

type secret struct {
	name     string
	tags     tags
	versions map[string]value  // by id
	stages   map[string]string // the id that each label is on
	deleted  bool
	owner    string
	primary  string
	unlisted bool
}

type value struct {
	text   string
	binary bool
}

type secretsInput struct {
	Name, SecretID, ClientRequestToken              string
	SecretString                                    *string
	SecretBinary                                    []byte
	VersionID, VersionStage                         string
	MoveToVersionID, RemoveFromVersionID, NextToken string
	VersionStages, TagKeys, SecretIDList            []string
	Tags                                            []tag
	MaxResults                                      int
	Filters                                         []struct {
		Key    string
		Values []string
	}
}

func (s *Server) withSecret(name string, do func(*secret)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do(s.secrets[name])
}

// Manage hands a secret to another service, such as rds.
func (s *Server) Manage(name, service string) {
	s.withSecret(name, func(found *secret) { found.owner = service })
}

// Replicate makes a secret the replica of one in another region.
func (s *Server) Replicate(name, primaryRegion string) {
	s.withSecret(name, func(found *secret) { found.primary = primaryRegion })
}

// Unlist keeps a secret out of listings, as AWS may for five minutes after it was made.
func (s *Server) Unlist(name string) {
	s.withSecret(name, func(found *secret) { found.unlisted = true })
}

// Versions counts the versions of a secret, with or without a label.
func (s *Server) Versions(name string) (n int) {
	s.withSecret(name, func(found *secret) { n = len(found.versions) })
	return n
}

func (s *Server) secretsManager(action string, in secretsInput) (object, *fault) {
	switch action {
	case "CreateSecret":
		return s.createSecret(in)
	case "ListSecrets":
		return s.listSecrets(in)
	case "BatchGetSecretValue":
		return s.batchGetSecretValue(in)
	case "GetSecretValue":
		if failed := s.refuses(in.SecretID); failed != nil {
			return nil, failed
		}
	}
	found := s.secrets[in.SecretID]
	switch {
	case found == nil:
		return nil, &fault{"ResourceNotFoundException", "Secrets Manager can't find the specified secret."}
	case action == "DescribeSecret":
		return found.describe(), nil
	case action == "RestoreSecret":
		found.deleted = false
		return object{"Name": found.name}, nil
	case found.deleted:
		return nil, markedForDeletion()
	case action == "GetSecretValue":
		return found.get(in)
	case found.owner != "" || found.primary != "":
		return nil, &fault{"InvalidRequestException", "The secret is managed elsewhere."}
	}
	switch action {
	case "PutSecretValue":
		return found.put(in)
	case "UpdateSecretVersionStage":
		return object{}, found.updateStage(in)
	case "TagResource":
		return object{}, found.tags.add(in.Tags)
	case "UntagResource":
		found.tags.remove(in.TagKeys)
	case "DeleteSecret":
		found.deleted = true
	default:
		return nil, &fault{"UnknownOperationException", action}
	}
	return object{}, nil
}

func markedForDeletion() *fault {
	return &fault{"InvalidRequestException", "You can't perform this operation on the secret because it was marked for deletion."}
}

func (s *Server) createSecret(in secretsInput) (object, *fault) {
	switch found := s.secrets[in.Name]; {
	case !secretName.MatchString(in.Name):
		return nil, invalid("Invalid name.")
	case found != nil && found.deleted:
		return nil, markedForDeletion()
	case found != nil && found.versions[in.ClientRequestToken] != value{}:
		return found.put(in)
	case found != nil:
		return nil, &fault{"ResourceExistsException", "The secret already exists."}
	}
	made := &secret{name: in.Name, tags: tags{}, versions: map[string]value{}, stages: map[string]string{}}
	out, failed := object{"Name": in.Name}, made.tags.add(in.Tags)
	if failed == nil && (in.SecretString != nil || in.SecretBinary != nil) {
		out, failed = made.put(in)
	}
	if failed == nil {
		s.secrets[in.Name] = made
	}
	return out, failed
}

func (c *secret) put(in secretsInput) (object, *fault) {
	id, given := in.ClientRequestToken, value{string(in.SecretBinary), true}
	if in.SecretString != nil {
		given = value{text: *in.SecretString}
	}
	switch has, exists := c.versions[id]; {
	case len(id) < 32 || len(id) > 64, given.text == "" || len(given.text) > 65536, in.SecretString != nil && in.SecretBinary != nil:
		return nil, invalid("The token or the value is not valid.")
	case exists && has != given:
		return nil, &fault{"ResourceExistsException", "You can't modify an existing version."}
	case !exists:
		c.versions[id] = given
		if len(in.VersionStages) == 0 || len(c.versions) == 1 {
			c.label(current, id)
		}
		for _, stage := range in.VersionStages {
			c.label(stage, id)
		}
	}
	return object{"Name": c.name, "VersionId": id, "VersionStages": c.labels()[id]}, nil
}

func (c *secret) label(stage, id string) {
	if from := c.stages[stage]; stage == current && from != "" && from != id {
		c.stages[previous] = from
	}
	c.stages[stage] = id
}

func (c *secret) labels() map[string][]string {
	labels := map[string][]string{}
	for stage, id := range c.stages {
		labels[id] = append(labels[id], stage)
	}
	return labels
}

func (c *secret) updateStage(in secretsInput) *fault {
	if _, exists := c.versions[in.MoveToVersionID]; !exists {
		return noValue()
	}
	if c.stages[in.VersionStage] != in.RemoveFromVersionID {
		return &fault{"InvalidParameterException", "RemoveFromVersionId must match the version that has the label."}
	}
	c.label(in.VersionStage, in.MoveToVersionID)
	return nil
}

func noValue() *fault {
	return &fault{"ResourceNotFoundException", "Secrets Manager can't find the specified secret value."}
}

func (c *secret) get(in secretsInput) (object, *fault) {
	id := cmp.Or(in.VersionID, c.stages[cmp.Or(in.VersionStage, current)])
	switch found, exists := c.versions[id]; {
	case !exists:
		return nil, noValue()
	case found.binary:
		return object{"Name": c.name, "VersionId": id, "SecretBinary": []byte(found.text)}, nil
	default:
		return object{"Name": c.name, "VersionId": id, "SecretString": found.text}, nil
	}
}

func (c *secret) describe() object {
	described := object{"Name": c.name, "Tags": c.tags.list(), "VersionIdsToStages": c.labels()}
	if c.deleted {
		described["DeletedDate"] = 1e9
	}
	if c.owner != "" {
		described["OwningService"] = c.owner
	}
	if c.primary != "" {
		described["PrimaryRegion"] = c.primary
	}
	return described
}

func (s *Server) listSecrets(in secretsInput) (object, *fault) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.secrets)), func(name string) bool { return s.secrets[name].deleted || s.secrets[name].unlisted })
	for _, filter := range in.Filters {
		if filter.Key != "name" {
			return nil, invalid("the fake filters only by name")
		}
		names = slices.DeleteFunc(names, func(name string) bool {
			return !slices.ContainsFunc(filter.Values, func(value string) bool {
				prefix, negated := strings.CutPrefix(value, "!")
				return strings.HasPrefix(name, prefix) != negated
			})
		})
	}
	return s.page(names, in.NextToken, in.MaxResults, 100, "SecretList", func(name string) object {
		return object{"Name": name, "Tags": s.secrets[name].tags.list()}
	})
}
