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

// closing returns the rights in a vhost without its closed exchanges. A declared pattern that
// cannot take the addition allows nothing meanwhile: it has no room, or starts with an option that must come first.
func (a *account) closing(vhost string, rights broker.Permission) broker.Permission {
	without := func(pattern string) string {
		closed := closePattern(pattern, a.progress.closed[vhost])
		unfit := len(closed) > broker.MaxPatternBytes && len(pattern) <= broker.MaxPatternBytes || closed != pattern && strings.HasPrefix(pattern, "(*")
		if unfit && a.intent.declared.Permissions != nil {
			return nothing
		}
		return closed
	}
	rights.Write, rights.Read = without(rights.Write), without(rights.Read)
	return rights
}

// permit sets the rights in a vhost, without its closed exchanges.
func (a *account) permit(ctx context.Context, provider broker.Provider, vhost string, rights broker.Permission) error {
	rights = a.closing(vhost, rights)
	if have, ok := a.progress.user.Permissions[vhost]; ok && have == rights {
		return loop.ErrSkipped
	}
	return a.write(ctx, provider, broker.Change{Op: broker.SetPermission, User: a.intent.name, VHost: vhost, Permission: rights})
}

// restrict sets a topic restriction, or else closes a declared exchange that does not exist. That
// is an error for which closedInstead holds.
func (a *account) restrict(ctx context.Context, provider broker.Provider, change broker.Change) error {
	exchange := broker.Exchange{VHost: change.VHost, Name: change.Exchange}
	failed := a.progress.failed
	err := a.write(ctx, provider, change)
	if _, declared := a.intent.declared.Topics[exchange]; !declared || !errors.Is(err, broker.ErrNoExchange) {
		return err
	}
	// It holds up neither the vhost's other entries nor a rename.
	defer func() { a.progress.failed = failed }()
	if old, had := a.progress.user.Topics[exchange]; had && coversKeys(change.Permission, old) {
		return awaitedExchange{err, "its narrower restriction stays"}
	}
	a.progress.closed = merged(a.progress.closed, map[string][]string{change.VHost: append(a.progress.closed[change.VHost], change.Exchange)})
	if rights, ok := a.progress.user.Permissions[change.VHost]; ok {
		if refusal := a.permit(ctx, provider, change.VHost, rights); refusal != nil && !errors.Is(refusal, loop.ErrSkipped) {
			return fmt.Errorf("%v; nor could it be closed to the user meanwhile: %w", err, refusal) //nolint:errorlint // The refusal gives the reason.
		}
	}
	return awaitedExchange{err, "the user cannot publish to it or bind to it"}
}

// awaitedExchange is a refused restriction whose exchange is no more open than it would have been.
type awaitedExchange struct {
	error
	meanwhile string
}

func (e awaitedExchange) Unwrap() error { return e.error }

func (e awaitedExchange) Error() string {
	return fmt.Sprintf("%v; until it is declared, %s", e.error, e.meanwhile)
}

func closedInstead(err error) bool { return errors.As(err, new(awaitedExchange)) }
