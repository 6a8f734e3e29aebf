package admission

import (
	"cmp"
	"context"
	"slices"
	"strings"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/objectmeta"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
)

// A Refusal is one reason why the API server would not store an object.
type Refusal struct {
	// Field is a path such as spec.permissions[0].vhost, or "" for the whole object.
	Field   string
	Message string
}

func (r Refusal) String() string {
	if r.Field == "" {
		return r.Message
	}
	return r.Field + ": " + r.Message
}

// Admit returns the object as it would be stored, with defaults and without status, or else why
// it would be refused. Namespace is for an object that names none. Old is the object that it
// replaces, or nil.
func (s *Server) Admit(ctx context.Context, data []byte, namespace string, old *unstructured.Unstructured) (*unstructured.Unstructured, []Refusal) {
	object := &unstructured.Unstructured{}
	if err := json.Unmarshal(data, &object.Object); err != nil {
		return nil, []Refusal{{Message: err.Error()}}
	}
	compiled, ok := s.kinds[object.GroupVersionKind()]
	if !ok {
		return nil, []Refusal{s.unknown(object.GroupVersionKind())}
	}
	rules, err := compiled()
	if err != nil {
		return nil, []Refusal{{Message: "the built-in CRD cannot be used: " + err.Error()}}
	}

	refusals, err := rules.decode(object)
	if err != nil {
		return nil, []Refusal{{Field: "metadata", Message: err.Error() + "; names, labels and annotations are strings, so put numbers and true or false in quotes"}}
	}
	object.SetNamespace(cmp.Or(object.GetNamespace(), namespace))
	errs := rules.validate(ctx, object, old)
	for _, err := range errs {
		// A number out of range is reported twice, once without its field.
		if !strings.HasPrefix(err.Detail, "Checked value must be of type") || len(errs) == 1 {
			refusals = append(refusals, refusalOf(err))
		}
	}
	if len(refusals) > 0 {
		slices.SortStableFunc(refusals, func(a, b Refusal) int { return cmp.Compare(a.Field, b.Field) })
		return nil, refusals
	}
	return object, nil
}

// decode prunes and defaults an object. Unknown fields are refused, as kubectl asks by default.
func (r *rules) decode(object *unstructured.Unstructured) (refusals []Refusal, err error) {
	metadata, found, unknown, err := objectmeta.GetObjectMetaWithOptions(object.Object, objectmeta.ObjectMetaOptions{ReturnUnknownFieldPaths: true})
	if err == nil && found {
		err = objectmeta.SetObjectMeta(object.Object, metadata)
	}
	if err != nil {
		return nil, err
	}
	unknown = append(unknown, pruning.PruneWithOptions(object.Object, r.structural, true, structuralschema.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})...)
	defaulting.PruneNonNullableNullsWithoutDefaults(object.Object, r.structural)
	defaulting.Default(object.Object, r.structural)
	delete(object.Object, "status")

	for _, path := range unknown {
		refusals = append(refusals, Refusal{Field: path, Message: "unknown field; check its spelling, letter case and indentation"})
	}
	return refusals, nil
}

func (r *rules) validate(ctx context.Context, object, old *unstructured.Unstructured) field.ErrorList {
	errs := apivalidation.ValidateObjectMetaAccessor(object, true, apivalidation.NameIsDNSSubdomain, field.NewPath("metadata"))
	errs = append(errs, validation.ValidateCustomResource(nil, object.Object, r.schema)...)
	errs = append(errs, listtype.ValidateListSetsAndMaps(nil, r.structural, object.Object)...)
	if slices.ContainsFunc(errs, blocksRules) {
		return errs
	}
	var oldSelf any
	if old != nil {
		oldSelf = old.Object
	}
	broken, _ := r.cel.Validate(ctx, nil, r.structural, object.Object, oldSelf, celconfig.RuntimeCELCostBudget)
	return append(errs, broken...)
}

// blocksRules is true of the errors after which the API server runs no CEL rule.
func blocksRules(err *field.Error) bool {
	return slices.Contains([]field.ErrorType{
		field.ErrorTypeNotSupported, field.ErrorTypeRequired, field.ErrorTypeTooLong, field.ErrorTypeTooMany, field.ErrorTypeTypeInvalid,
	}, err.Type)
}

func refusalOf(err *field.Error) Refusal {
	path, message := strings.TrimPrefix(err.Field, "<nil>"), err.ErrorBody()
	// The line is pointed at, so the value need not be repeated. It may be a URL with a password.
	if err.Type == field.ErrorTypeInvalid || err.Type == field.ErrorTypeTypeInvalid {
		message = strings.TrimPrefix(err.Detail, path+" in body ")
	}
	if err.Type == field.ErrorTypeTypeInvalid && strings.HasPrefix(message, "must be of type string") && !strings.HasSuffix(message, `"null"`) {
		message += "; a bare number, yes or no needs quotes"
	}
	return Refusal{Field: path, Message: message}
}
