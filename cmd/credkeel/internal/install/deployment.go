// Package install finds the operator that runs in a cluster, so that a command can see the
// cluster and its backends as that operator does.
package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// DefaultNamespace is where the operator runs unless it is told otherwise.
const DefaultNamespace = "credkeel-system"

// Operator is an installed operator.
type Operator struct {
	*appsv1.Deployment
	container corev1.Container
}

// Find looks for the operator's Deployment in a namespace, or with "" first in the default one and
// then in all. It returns nil if there is none that the caller may see.
func Find(ctx context.Context, api client.Reader, namespace string) (*Operator, error) {
	places := []string{namespace}
	if namespace == "" {
		places = []string{DefaultNamespace, ""}
	}
	for _, place := range places {
		var list appsv1.DeploymentList
		err := api.List(ctx, &list, client.InNamespace(place), client.MatchingLabels{"app.kubernetes.io/name": "credkeel"})
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("looking for the operator's Deployment: %w", err)
		}
		switch len(list.Items) {
		case 0:
		case 1:
			containers := list.Items[0].Spec.Template.Spec.Containers
			named := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == "credkeel" })
			return &Operator{Deployment: &list.Items[0], container: containers[max(named, 0)]}, nil
		default:
			var names []string
			for _, item := range list.Items {
				names = append(names, item.Namespace+"/"+item.Name)
			}
			return nil, fmt.Errorf("several operators are installed (%s); each needs a namespace of its own, and --operator-namespace chooses", strings.Join(names, ", "))
		}
	}
	return nil, nil
}

// Account is the ServiceAccount that the operator runs as.
func (o *Operator) Account() client.ObjectKey {
	return client.ObjectKey{Namespace: o.Namespace, Name: cmp.Or(o.Spec.Template.Spec.ServiceAccountName, "default")}
}

// Args is the operator's command line, with the $(NAME) of plain variables filled in.
func (o *Operator) Args() []string {
	pairs := []string{"$(POD_NAMESPACE)", o.Namespace}
	for _, variable := range o.container.Env {
		if variable.ValueFrom == nil {
			pairs = append(pairs, "$("+variable.Name+")", variable.Value)
		}
	}
	args, fill := slices.Concat(o.container.Command, o.container.Args), strings.NewReplacer(pairs...)
	for i, arg := range args {
		args[i] = fill.Replace(arg)
	}
	return args
}

// variables is what could be learnt of the operator's environment.
type variables struct {
	values map[string]string
	// unread holds the names whose values may be in a Secret or ConfigMap that exists and cannot be read.
	unread map[string]bool
	// notes names every Secret and ConfigMap that was not read.
	notes []string
}

// environment returns those of the named variables that the operator has.
func (o *Operator) environment(ctx context.Context, api client.Reader, names []string) variables {
	found := variables{values: map[string]string{}, unread: map[string]bool{}}
	read := func(kind, name string) (data map[string]string, unread bool) {
		key, secret, configMap := client.ObjectKey{Namespace: o.Namespace, Name: name}, &corev1.Secret{}, &corev1.ConfigMap{Data: map[string]string{}}
		var into client.Object = configMap
		if kind == "Secret" {
			into = secret
		}
		err := api.Get(ctx, key, into)
		if err != nil {
			found.notes = append(found.notes, fmt.Sprintf("%s %s, which is part of the operator's environment, cannot be read (%s)", kind, key, apierrors.ReasonForError(err)))
		}
		for key, value := range secret.Data {
			configMap.Data[key] = string(value)
		}
		return configMap.Data, client.IgnoreNotFound(err) != nil
	}

	for _, from := range o.container.EnvFrom {
		var (
			data   map[string]string
			unread bool
		)
		if from.SecretRef != nil {
			data, unread = read("Secret", from.SecretRef.Name)
		} else if from.ConfigMapRef != nil {
			data, unread = read("ConfigMap", from.ConfigMapRef.Name)
		}
		for _, name := range names {
			key, fits := strings.CutPrefix(name, from.Prefix)
			if value, there := data[key]; fits && there {
				found.values[name], found.unread[name] = value, false
			} else if fits && unread {
				found.unread[name] = true
			}
		}
	}
	for _, variable := range o.container.Env {
		name := variable.Name
		switch from := variable.ValueFrom; {
		case !slices.Contains(names, name):
		case from == nil:
			found.values[name], found.unread[name] = variable.Value, false
		case from.SecretKeyRef != nil:
			data, unread := read("Secret", from.SecretKeyRef.Name)
			found.values[name], found.unread[name] = data[from.SecretKeyRef.Key], unread
		case from.ConfigMapKeyRef != nil:
			data, unread := read("ConfigMap", from.ConfigMapKeyRef.Name)
			found.values[name], found.unread[name] = data[from.ConfigMapKeyRef.Key], unread
		}
	}
	found.notes = slices.Compact(found.notes)
	return found
}
