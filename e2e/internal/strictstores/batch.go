package strictstores

import (
	"slices"
	"strings"
)

// Batch is one call that read several secrets or parameters, or tried to.
type Batch struct{ Names []string }

// Batches lists the calls of BatchGetSecretValue and GetParameters so far that a policy let through to the store.
func (s *Server) Batches() []Batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.batches)
}

// Hide denies reading these secrets and parameters, by any action. It replaces those hidden before.
func (s *Server) Hide(names ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hidden = names
}

// refuses returns the denial of one name, which may have a selector, to the caller of the request under way.
func (s *Server) refuses(name string) *fault {
	name, _, _ = strings.Cut(name, ":")
	if slices.Contains(s.hidden, name) || !strings.HasPrefix(strings.TrimPrefix(name, "/"), s.caller.prefix) {
		return &fault{"AccessDeniedException", "User: " + s.caller.arn + " is not authorized"}
	}
	return nil
}

// beginBatch also refuses a name that is there twice, on which AWS's documentation is silent.
func (s *Server) beginBatch(names []string, most int) *fault {
	s.batches = append(s.batches, Batch{names})
	if len(names) == 0 || len(names) > most || len(slices.Compact(slices.Sorted(slices.Values(names)))) < len(names) {
		return invalid("The list of names is not valid.")
	}
	return nil
}

// batchGetSecretValue gives only current versions, and an error for each secret that GetSecretValue would not give.
func (s *Server) batchGetSecretValue(in secretsInput) (object, *fault) {
	if len(in.Filters) > 0 || in.MaxResults != 0 || in.NextToken != "" {
		return nil, &fault{"InvalidParameterException", "The fake takes only a SecretIdList, which has no pages."}
	}
	if failed := s.beginBatch(in.SecretIDList, 20); failed != nil {
		return nil, failed
	}
	values, failures := []object{}, []object{}
	// No order is promised.
	for _, name := range slices.Backward(in.SecretIDList) {
		value, failed := s.secretsManager("GetSecretValue", secretsInput{SecretID: name})
		if slices.Contains(s.denied, "GetSecretValue") {
			failed = &fault{"AccessDeniedException", "not authorized to perform: secretsmanager:GetSecretValue"}
		}
		if failed != nil {
			failures = append(failures, object{"SecretId": name, "ErrorCode": failed.Code, "Message": failed.Message})
		} else {
			values = append(values, value)
		}
	}
	return object{"SecretValues": values, "Errors": failures}, nil
}

// getParameters is denied as a whole if one of its names is, and needs no right to GetParameter.
func (s *Server) getParameters(in parametersInput) (object, *fault) {
	if failed := s.beginBatch(in.Names, 10); failed != nil {
		return nil, failed
	}
	found, missing := []object{}, []string{}
	for _, name := range slices.Sorted(slices.Values(in.Names)) {
		switch parameter, failed := s.getParameter(name, in.WithDecryption); {
		case failed == nil:
			found = append(found, parameter)
		case failed.Code == "AccessDeniedException":
			return nil, failed
		default:
			missing = append(missing, name)
		}
	}
	return object{"Parameters": found, "InvalidParameters": missing}, nil
}
