package strictiam

// Users returns every user, in no order.
func (s *Server) Users() []Principal { return s.every(s.users) }

// Roles returns every role, in no order.
func (s *Server) Roles() []Principal { return s.every(s.roles) }

func (s *Server) every(all *table[principal]) (found []Principal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range all.now {
		found = append(found, s.exportPrincipal(p))
	}
	return found
}
