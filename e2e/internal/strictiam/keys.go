package strictiam

import (
	"crypto/rand"
	"net/url"
	"slices"
	"time"
)

// AccessKey is a user's key as tests seed and inspect it.
type AccessKey struct {
	ID, Secret string
	Active     bool
}

type userKey struct {
	AccessKey
	created, acceptedFrom time.Time
}

type wireKey struct {
	UserName        string
	ID              string `xml:"AccessKeyId"`
	SecretAccessKey string `xml:",omitempty"`
	Status          string
	CreateDate      time.Time
}

func (k userKey) wire(user string) wireKey {
	wire := wireKey{UserName: user, ID: k.ID, Status: "Inactive", CreateDate: k.created}
	if k.Active {
		wire.Status = "Active"
	}
	return wire
}

// addKey makes a key with a secret that, like IAM's, holds characters that need escaping.
func (p *principal) addKey(lag time.Duration) userKey {
	made := userKey{AccessKey{ID: newID("KEY"), Secret: rand.Text() + "+/x", Active: true}, thisSecond(), time.Now().Add(lag)}
	p.keys = append(slices.Clone(p.keys), made)
	return made
}

func (p *principal) keyIndex(id string) int {
	return slices.IndexFunc(p.keys, func(k userKey) bool { return k.ID == id })
}

func (s *Server) createKey(u *principal) (any, *Fault) {
	if len(u.keys) >= keysPerUser {
		return nil, overQuota("AccessKeysPerUser", keysPerUser)
	}
	made := u.addKey(s.keyLag)
	wire := made.wire(u.name)
	wire.SecretAccessKey = made.Secret
	return struct{ AccessKey wireKey }{wire}, nil
}

func changeKey(u *principal, call Call) *Fault {
	at := u.keyIndex(call.Params.Get("AccessKeyId"))
	if at < 0 {
		return noSuch("Access Key", call.Params.Get("AccessKeyId"))
	}
	if u.keys = slices.Clone(u.keys); call.Action == "DeleteAccessKey" {
		u.keys = slices.Delete(u.keys, at, at+1)
	} else {
		u.keys[at].Active = call.Params.Get("Status") == "Active"
	}
	return nil
}

// listKeys goes by id, so the order says nothing of the keys' ages.
func (s *Server) listKeys(u *principal, params url.Values) (any, *Fault) {
	var ids []string
	for _, k := range u.keys {
		ids = with(ids, k.ID)
	}
	return s.list(params, ids, func(page *wirePage, id string) { page.Keys = append(page.Keys, u.keys[u.keyIndex(id)].wire(u.name)) })
}

// holder returns the user that has a key, or nil.
func (s *Server) holder(id string) (u *principal, at int) {
	for _, u := range s.users.now {
		if at := u.keyIndex(id); at >= 0 {
			return u, at
		}
	}
	return nil, 0
}

func (s *Server) keyLastUsed(id string) (any, *Fault) {
	u, _ := s.holder(id)
	if u == nil {
		return nil, noSuch("Access Key", id)
	}
	reply := struct {
		UserName string
		Service  string     `xml:"AccessKeyLastUsed>ServiceName"`
		Date     *time.Time `xml:"AccessKeyLastUsed>LastUsedDate"`
	}{UserName: u.name, Service: "N/A"}
	if used, ok := s.lastUsed[id]; ok {
		reply.Service, reply.Date = "sts", &used
	}
	return reply, nil
}

// accepted returns the key of that id, if it may sign a call now.
func (s *Server) accepted(id string) (key, bool) {
	if k, ok := s.keys[id]; ok {
		return k, true
	}
	u, at := s.holder(id)
	if u == nil || !u.keys[at].Active || time.Now().Before(u.keys[at].acceptedFrom) {
		return key{}, false
	}
	return key{secret: u.keys[at].Secret, caller: s.principalARN(u)}, true
}

// Accepts reports whether a call that is signed with a key would pass now. It counts as no use of the key.
func (s *Server) Accepts(id, secret string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	k, ok := s.accepted(id)
	return ok && k.secret == secret && k.token == ""
}

// LateKeys makes each key that CreateAccessKey makes from now on unknown to signed calls for a while.
func (s *Server) LateKeys(lag time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.keyLag = lag
}

// AddAccessKey gives a user, which is created as needed, a key that works at once.
func (s *Server) AddAccessKey(user string) AccessKey {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addUsers([]string{user})
	u := *s.users.get(user)
	if len(u.keys) >= keysPerUser {
		s.t.Errorf("strictiam: user %s has no room for another access key", user)
	}
	made := u.addKey(0)
	s.users.store(user, &u, 0)
	return made.AccessKey
}

// DeleteAccessKey deletes a key behind the operator's back.
func (s *Server) DeleteAccessKey(id string) {
	s.editKey(Call{Action: "DeleteAccessKey", Params: url.Values{"AccessKeyId": {id}}})
}

// DeactivateAccessKey deactivates a key behind the operator's back.
func (s *Server) DeactivateAccessKey(id string) {
	s.editKey(Call{Action: "UpdateAccessKey", Params: url.Values{"AccessKeyId": {id}, "Status": {"Inactive"}}})
}

func (s *Server) editKey(call Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if u, _ := s.holder(call.Params.Get("AccessKeyId")); u != nil {
		if next := *u; changeKey(&next, call) == nil {
			s.users.store(next.name, &next, 0)
		}
	}
}
