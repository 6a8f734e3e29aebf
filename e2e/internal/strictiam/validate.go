package strictiam

import (
	"encoding/json"
	"net/http"
	"net/url"
	"regexp"
	"strings"
)

var (
	groupOrPolicyName = regexp.MustCompile(`^[\w+=,.@-]{1,128}$`)
	groupPath         = regexp.MustCompile(`^/([!-~]{1,510}/)?$`)
	policyARN         = regexp.MustCompile(`^arn:[a-z-]+:iam::\w+:policy/.+$`)
	policyText        = regexp.MustCompile(`^[\t\n\r\x{20}-\x{FF}]+$`)

	formats = map[string]*regexp.Regexp{
		"GroupName":                groupOrPolicyName,
		"NewGroupName":             groupOrPolicyName,
		"PolicyName":               groupOrPolicyName,
		"UserName":                 regexp.MustCompile(`^[\w+=,.@-]{1,64}$`),
		"RoleName":                 regexp.MustCompile(`^[\w+=,.@-]{1,64}$`),
		"AccessKeyId":              regexp.MustCompile(`^\w{16,128}$`),
		"Status":                   regexp.MustCompile(`^(Active|Inactive)$`),
		"PermissionsBoundary":      policyARN,
		"AssumeRolePolicyDocument": policyText,
		"Path":                     groupPath,
		"NewPath":                  groupPath,
		"PolicyArn":                policyARN,
		"PolicyDocument":           policyText,
		"MaxItems":                 regexp.MustCompile(`^([1-9][0-9]{0,2}|1000)$`),
		"RoleSessionName":          regexp.MustCompile(`^[\w+=,.@-]{2,64}$`),
		"ExternalId":               regexp.MustCompile(`^[\w+=,.@:/-]{2,}$`),
	}
)

func validate(params url.Values) *Fault {
	for name := range params {
		if format := formats[name]; format != nil && !format.MatchString(params.Get(name)) {
			return faultf(http.StatusBadRequest, "ValidationError", "Value '%s' at '%s' failed to satisfy constraint", params.Get(name), name)
		}
	}
	return nil
}

// validDocument checks a policy's outline, not its grammar.
func validDocument(document string) bool {
	var policy struct{ Statement json.RawMessage }
	return json.Unmarshal([]byte(document), &policy) == nil && policy.Statement != nil
}

// documentSize leaves out white space, as IAM's quota does.
func documentSize(document string) int {
	return len([]rune(strings.Join(strings.Fields(document), "")))
}
