package profile

import (
	"chassis/domain"
	"chassis/domain/document"
)

// CheckName refuses what cannot be a profile's name.
func CheckName(name string) error {
	if profileName.pattern.MatchString(name) {
		return nil
	}
	return domain.Refuse(domain.Invalid, "%s cannot be a profile's name.", document.Quote(name)).
		Then("Use at most 64 letters, digits, ., _ and -, with a letter or a digit first.")
}
