package findings

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Day is the unit that Age has beyond those of a time.Duration.
const Day = 24 * time.Hour

// Age is the value of a flag, in days or as a Go duration.
type Age time.Duration

// Set implements pflag.Value.
func (a *Age) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	age, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		days, err = strconv.ParseUint(number, 10, 16)
		age = time.Duration(days) * Day
	}
	if err != nil || age <= 0 {
		return errors.New("give a length of time above zero with its unit, such as 90d or 12h")
	}
	*a = Age(age)
	return nil
}

func (a *Age) String() string {
	if age := time.Duration(*a); age%Day != 0 {
		return age.String()
	}
	return fmt.Sprintf("%dd", int64(time.Duration(*a)/Day))
}

// Type implements pflag.Value.
func (*Age) Type() string { return "age" }
