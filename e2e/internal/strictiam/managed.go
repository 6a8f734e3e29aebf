package strictiam

import (
	"net/http"
	"strconv"
	"time"
)

// readsObjects is the document of a managed policy that was given none.
const readsObjects = `{"Version":"2012-10-17","Statement":[{"Effect":"Allow","Action":"s3:GetObject","Resource":"*"}]}`

type wireLoginProfile struct {
	UserName   string
	CreateDate time.Time
}

// AddPolicyVersion gives a managed policy a new version, and makes that the default.
func (s *Server) AddPolicyVersion(arn, document string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.versions == nil {
		s.versions = map[string][]string{}
	}
	s.versions[arn] = append(s.documents(arn), document)
}

// Backdate makes a user, its console password and its present keys older.
func (s *Server) Backdate(user string, by time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	u := *s.users.get(user)
	keys := u.keys
	u.created, u.keys = u.created.Add(-by), nil
	for _, k := range keys {
		k.created = k.created.Add(-by)
		u.keys = append(u.keys, k)
	}
	s.users.store(user, &u, 0)
}

func (s *Server) documents(arn string) []string {
	if versions := s.versions[arn]; versions != nil {
		return versions
	}
	return []string{readsObjects}
}

func versionID(index int) string { return "v" + strconv.Itoa(index+1) }

func (s *Server) readPolicyVersion(arn, id string) (any, *Fault) {
	for i, document := range s.documents(arn) {
		if s.policies[arn] && id == versionID(i) {
			return struct {
				ID       string `xml:"PolicyVersion>VersionId"`
				Document string `xml:"PolicyVersion>Document"`
			}{id, percentEncode(document)}, nil
		}
	}
	return nil, faultf(http.StatusNotFound, "NoSuchEntity", "Policy %s version %s does not exist or is not attachable.", arn, id)
}
