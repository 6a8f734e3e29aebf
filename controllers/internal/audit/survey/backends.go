package survey

import (
	"context"
	"maps"
	"slices"

	corev1alpha1 "github.com/credkeel/credkeel/apis/core/v1alpha1"
	"github.com/credkeel/credkeel/controllers/internal/audit"
	"github.com/credkeel/credkeel/providers/broker"
	"github.com/credkeel/credkeel/providers/iam"
)

func (s *Survey) readBrokers(ctx context.Context) {
	sites, _ := s.sites(ctx, corev1alpha1.KindUser)
	visit(ctx, s, sites, func(ctx context.Context, at *site, lister broker.Lister) (err error) {
		found := audit.Broker{System: at.System}
		if found.Users, err = lister.ListUsers(ctx); err != nil {
			return err
		}
		if found.VHosts, err = lister.ListVHosts(ctx); err != nil {
			return err
		}
		for _, d := range at.doors {
			if own, ok := d.client.(broker.Lister); ok && d.credkeels && !slices.Contains(found.Logins, own.Login()) {
				found.Logins = append(found.Logins, own.Login())
			}
		}
		s.keep(func(i *audit.Inventory) { i.Brokers = append(i.Brokers, found) })
		return nil
	})
}

func (s *Survey) readAccounts(ctx context.Context) {
	sites, all := s.sites(ctx, corev1alpha1.KindGroup)
	done := visit(ctx, s, sites, func(ctx context.Context, at *site, lister iam.Lister) (err error) {
		found := audit.Account{System: at.System, ID: at.doors[0].id, Credentials: map[string]iam.Credentials{}, Policies: map[string]string{}}
		if found.Account, err = lister.List(ctx); err != nil {
			return err
		}
		if found.Logins, err = loginsOf(ctx, at); err != nil {
			return err
		}
		if s.Wants(audit.Administrator) {
			s.readPolicies(ctx, lister, &found)
		}
		if s.Wants(audit.OldCredential, audit.UnknownAge) {
			s.readCredentials(ctx, lister, &found)
		}
		s.keep(func(i *audit.Inventory) { i.Accounts = append(i.Accounts, found) })
		return nil
	})
	s.inventory.AllAccounts = all && done == len(sites)
}

func loginsOf(ctx context.Context, at *site) (logins []iam.Principal, _ error) {
	for _, d := range at.doors {
		own, ok := d.client.(iam.Principals)
		if !ok || !d.credkeels {
			continue
		}
		self, err := own.Self(ctx)
		if err != nil {
			return nil, err
		}
		for _, login := range self {
			if !slices.Contains(logins, login) {
				logins = append(logins, login)
			}
		}
	}
	return logins, nil
}

// readPolicies reads each managed policy that is attached to something, once.
func (s *Survey) readPolicies(ctx context.Context, lister iam.Lister, a *audit.Account) {
	var arns []string
	for _, group := range a.Groups {
		arns = append(arns, group.Policies...)
	}
	for _, p := range slices.AppendSeq(slices.Collect(maps.Values(a.Users)), maps.Values(a.Roles)) {
		if !audit.ServiceLinked(p) {
			arns = append(arns, p.Policies...)
		}
	}
	slices.Sort(arns)
	err := each(ctx, s, "reading the policies of "+a.Backends[0], slices.DeleteFunc(slices.Compact(arns), audit.KnownToAdminister), func(ctx context.Context, arn string) error {
		document, err := lister.PolicyDocument(ctx, arn)
		if err == nil {
			s.keep(func(*audit.Inventory) { a.Policies[arn] = document })
		}
		return err
	})
	if err != nil {
		s.gap(a.Backends[0], "reading managed policies for the check %s: %v", audit.Administrator, err)
	}
}

func (s *Survey) readCredentials(ctx context.Context, lister iam.Lister, a *audit.Account) {
	err := each(ctx, s, "reading the keys of "+a.Backends[0], slices.Sorted(maps.Keys(a.Users)), func(ctx context.Context, key string) error {
		found, err := lister.Credentials(ctx, a.Users[key].Name)
		s.keep(func(*audit.Inventory) { a.Credentials[key] = found })
		return err
	})
	if err != nil {
		s.gap(a.Backends[0], "reading keys and passwords for the checks %s and %s: %v", audit.OldCredential, audit.UnknownAge, err)
	}
}

// Member asks each account about one user. It fails as Inventory does.
func (s *Survey) Member(ctx context.Context, name string) (audit.Inventory, error) {
	if err := s.checkBackends(ctx); err != nil {
		return audit.Inventory{}, err
	}
	sites, _ := s.sites(ctx, corev1alpha1.KindGroup)
	visit(ctx, s, sites, func(ctx context.Context, at *site, lister iam.Lister) (err error) {
		person := audit.Person{System: at.System, ID: at.doors[0].id}
		if person.Name, person.Groups, err = lister.GroupsOf(ctx, name); err != nil {
			return err
		}
		if person.Name == "" {
			account, _ := lister.List(ctx) // It only serves to suggest other names.
			for _, user := range account.Users {
				person.Others = append(person.Others, user.Name)
			}
		}
		s.keep(func(i *audit.Inventory) { i.People = append(i.People, person) })
		return nil
	})
	if len(s.inventory.People) == 0 {
		s.gap("Backend", "none could read IAM, so no account was asked")
	}
	return s.inventory, ctx.Err()
}
