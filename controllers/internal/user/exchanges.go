package user

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/credkeel/credkeel/controllers/internal/loop"
	"github.com/credkeel/credkeel/providers/broker"
)

// Some brokers take no topic restriction for an exchange that does not exist. Until it does, the
// exchange is closed: the write and read patterns of its vhost begin with an alternative that fails
// the whole match on its name. The user can then declare the exchange, and use all else.
const (
	closedStart = `\A(?:`
	closedEnd   = `)\z(*COMMIT)(*FAIL)|`
)

var (
	quotedName   = regexp.MustCompile(`(?:\\.|[^\\|()])+`)
	closedPrefix = regexp.MustCompile(`^` + regexp.QuoteMeta(closedStart) + `((?:\\.|[^\\()])+)` + regexp.QuoteMeta(closedEnd))
)

// splitPattern returns the quoted names that a pattern is closed to, and what it is without them.
func splitPattern(pattern string) (closed []string, open string) {
	match := closedPrefix.FindStringSubmatch(pattern)
	if match == nil {
		return nil, pattern
	}
	return quotedName.FindAllString(match[1], -1), pattern[len(match[0]):]
}

// closePattern returns a pattern that allows the same but for these names.
func closePattern(pattern string, names []string) string {
	if len(names) == 0 || allowsNoName(pattern) {
		return pattern
	}
	closed, open := splitPattern(pattern)
	for _, name := range names {
		closed = append(closed, regexp.QuoteMeta(name))
	}
	return closedStart + strings.Join(sortedSet(closed), "|") + closedEnd + open
}

// closedTo reports whether a pattern certainly does not allow the name.
func closedTo(pattern, name string) bool {
	closed, _ := splitPattern(pattern)
	return allowsNoName(pattern) || slices.Contains(closed, regexp.QuoteMeta(name))
}

// reopened returns a copy of the access in which no exchange is closed.
func reopened(access broker.Access) broker.Access {
	access = overlay(access, broker.Access{})
	for vhost, rights := range access.Permissions {
		_, rights.Write = splitPattern(rights.Write)
		_, rights.Read = splitPattern(rights.Read)
		access.Permissions[vhost] = rights
	}
	return access
}

// permit sets the rights in a vhost, without its closed exchanges. Only the broker's answers to the
// restrictions tell which those are, and so whether the user has these rights already.
func (w *userWriter) permit(ctx context.Context, vhost string, rights broker.Permission) error {
	// A declared pattern that has no room for the addition, or starts with an option that must come first, allows nothing meanwhile.
	closing := func(pattern string) string {
		closed := closePattern(pattern, w.missingExchanges[vhost])
		unfit := len(closed) > broker.MaxPatternBytes && len(pattern) <= broker.MaxPatternBytes || closed != pattern && strings.HasPrefix(pattern, "(*")
		if unfit && w.declared.Permissions != nil {
			return nothing
		}
		return closed
	}
	rights.Write, rights.Read = closing(rights.Write), closing(rights.Read)
	if have, ok := w.state.Permissions[vhost]; ok && have == rights {
		return loop.ErrUnchanged
	}
	return w.write(ctx, broker.Change{Op: broker.SetPermission, User: w.name, VHost: vhost, Permission: rights})
}

// restrict sets a topic restriction, or else closes a declared exchange that does not exist and returns errUndeclared.
func (w *userWriter) restrict(ctx context.Context, change broker.Change) error {
	exchange := broker.Exchange{VHost: change.VHost, Name: change.Exchange}
	refused := w.refused
	err := w.write(ctx, change)
	if _, declared := w.declared.Topics[exchange]; !declared || !errors.Is(err, broker.ErrNoExchange) {
		return err
	}
	// It holds up neither the vhost's other entries nor a rename.
	defer func() { w.refused = refused }()
	if old, had := w.state.Topics[exchange]; had && coversKeys(change.Permission, old) {
		return fmt.Errorf("%w; %w, its narrower restriction stays", err, errUndeclared)
	}
	w.missingExchanges = merged(w.missingExchanges, map[string][]string{change.VHost: append(w.missingExchanges[change.VHost], change.Exchange)})
	if rights, ok := w.state.Permissions[change.VHost]; ok {
		if refusal := w.permit(ctx, change.VHost, rights); refusal != nil && !errors.Is(refusal, loop.ErrUnchanged) {
			return fmt.Errorf("%v; nor could it be closed to the user meanwhile: %w", err, refusal) //nolint:errorlint // The refusal gives the reason.
		}
	}
	return fmt.Errorf("%w; %w, the user cannot publish to it or bind to it", err, errUndeclared)
}

// errUndeclared marks a refused restriction whose exchange is no more open than it would have been.
var errUndeclared = errors.New("until it is declared")
