package migrate

import (
	"regexp"
	"strings"
)

// The operator's verdict on a trial lists the steps that it held back. This file reads that list.
const (
	wouldPrefix = "mode Enforce would "
	withheld    = `"(withheld)"`
)

// An effect says how much a step changes. The later, the more.
type effect int

const (
	// adopts changes who owns something, and nothing else.
	adopts effect = iota
	// labels adopts a Secret, and gives it the labels and annotations that the object declares.
	labels
	// alters takes --allow-changes, and is the effect of any step that is not in the table.
	alters
	// No flag allows these.
	destroys
	replacesPassword
)

// A stepKind is a row of the table of steps.
type stepKind struct {
	// pattern is matched against a step in which every quoted name is "".
	pattern *regexp.Regexp
	effect  effect
	advice  string
}

const (
	record    = `credkeel\.io/(?:managed-labels|managed-annotations|written-as)`
	labelling = `set (?:label|annotation)s? [^;()]+`
	inOther   = ` in namespace [-a-z0-9]+`
)

// stepKinds is searched from the top.
var stepKinds = []stepKind{
	{regexp.MustCompile(`and set its password|set the password|lock user`), replacesPassword,
		"the broker accepts no password that its Secrets hold, and no flag replaces the one in use: put that in the Secret, or set the Secret's on the broker"},
	// Templates that hash have a salt of their own. Whatever that changes is a step too.
	{pattern: regexp.MustCompile(`^generate \.credkeel-salt and \w+ Secret ""(?: \(add key \.credkeel-salt\))?$`)},
	{regexp.MustCompile(`^generate `), destroys,
		"a hand-over draws no value, with any flag: have the old operator write it first"},
	{regexp.MustCompile(`(?:^|: )remove fields? `), destroys,
		"a SecretPush owns the whole secret, and no flag removes what others wrote there: move those fields to another secret, or push them too"},
	{regexp.MustCompile(`^delete policy `), destroys,
		"a queue may count on it to keep its messages, so no flag deletes a policy: declare it as a Policy, or delete it yourself"},
	{regexp.MustCompile(`: replace whatever it holds$`), destroys,
		"that may be what others wrote, and no flag removes it: let the grant's paths cover it too, so that the two are compared"},

	{pattern: regexp.MustCompile(`^adopt (?:user|vhost|group|secret|IAM user|IAM role) ""$`)},
	{pattern: regexp.MustCompile(`^adopt Secret "" \(metadata\)(?:` + inOther + `)?$`)},
	// What Credkeel wrote in drop-in mode is its own already, but names the old object.
	{pattern: regexp.MustCompile(`^update Secret "" \((?:set the owner reference|set annotations? ` + record + `(?:, ` + record + `)*)\)$`)},
	{pattern: regexp.MustCompile(`^adopt Secret "" \(` + labelling + `(?:; ` + labelling + `)*\)(?:` + inOther + `)?$`), effect: labels},
}

var (
	quotedName = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	// oneStep runs up to a semicolon outside parentheses.
	oneStep    = regexp.MustCompile(`(?:\([^()]*\)|[^;])+`)
	elsewhere  = regexp.MustCompile(inOther + `$`)
	uncounted  = regexp.MustCompile(`^and \d+ more$`)
	otherSteps = stepKind{effect: alters}
)

// weigh returns the kind of the step with the greatest effect in a verdict's message.
func weigh(message string) (worst stepKind) {
	message, listed := strings.CutPrefix(message, wouldPrefix)
	if !listed {
		worst = otherSteps
	}
	message = quotedName.ReplaceAllString(message, `""`)
	var last string
	for _, step := range oneStep.FindAllString(message, -1) {
		// A SecretFanout lists its adoptions last, so after one of them the rest are adoptions too.
		if step = strings.TrimSpace(step); uncounted.MatchString(step) && elsewhere.MatchString(last) {
			continue
		}
		if kind := kindOfStep(step); kind.effect > worst.effect {
			worst = kind
		}
		last = step
	}
	return worst
}

func kindOfStep(step string) stepKind {
	for _, kind := range stepKinds {
		if kind.pattern.MatchString(step) {
			return kind
		}
	}
	return otherSteps
}
