package capture

import (
	"regexp"
	"strings"

	"chassis/domain/surface"
)

var (
	// secretName applies to settings with a dot: an application's or an extension's.
	secretName = regexp.MustCompile(`(?i)pass|pwd|secret|token|key|credential|salt|pepper|private|conn|dsn|url|uri|host|endpoint|webhook|auth`)
	// secretValue matches addresses, connection strings and long runs that could be keys.
	secretValue = regexp.MustCompile(`(?i)://|\b(password|host)\s*=|[a-z0-9+/=_-]{32,}`)

	urlPassword = regexp.MustCompile(`(://[^\s:/@'"]*:)[^\s@/'"|%$]+(?:%[0-9A-Fa-f]{2}[^\s@/'"|%$]*)*(@)`)
	// conninfoPassword wants another keyword beside it, so that SQL about a column called password is left alone.
	conninfoPassword = regexp.MustCompile(`(\b(?:host|hostaddr|dbname|port|user)=[^\s'"]+ +password=)[^\s'"]+()`)
	bearerToken      = regexp.MustCompile(`(Bearer )[A-Za-z0-9._~+/=-]{16,}()`)
)

func hideSecrets(s *surface.Snapshot) {
	hideSettings(s.Database.Settings)
	for _, role := range s.Roles {
		hideSettings(role.Settings)
	}
	for i := range s.Routines {
		hideSettings(s.Routines[i].Settings)
		hideIn(&s.Routines[i].Body)
		hideIn(&s.Routines[i].Parameters)
	}
	for i := range s.Relations {
		relation := &s.Relations[i]
		hideIn(&relation.Definition)
		for j := range relation.Triggers {
			hideIn(&relation.Triggers[j].Definition)
		}
		for j := range relation.Rules {
			hideIn(&relation.Rules[j].Definition)
		}
		for j := range relation.Columns {
			hideIn(&relation.Columns[j].Default)
		}
	}
}

func hideSettings(settings []surface.Setting) {
	for i, setting := range settings {
		if strings.Contains(setting.Name, ".") && (secretName.MatchString(setting.Name) || secretValue.MatchString(setting.Value)) {
			settings[i].Value = surface.Hidden
		}
	}
}

// hideIn covers the credentials that calls to dblink and webhooks leave in definitions.
func hideIn(text *string) {
	if !strings.Contains(*text, "://") && !strings.Contains(*text, "password=") && !strings.Contains(*text, "Bearer ") {
		return
	}
	for _, pattern := range []*regexp.Regexp{urlPassword, conninfoPassword, bearerToken} {
		*text = pattern.ReplaceAllString(*text, "${1}"+surface.Hidden+"${2}")
	}
}
