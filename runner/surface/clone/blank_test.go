package clone

import (
	"errors"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"chassis/domain/surface/finding"
)

func TestACloneKeepsNothingOfAnEarlierOne(t *testing.T) {
	t.Parallel()
	source := sourceOf("db/1.sql", "CREATE ROLE once; CREATE TABLE once ()")
	first := build(t, usual(t), source, finding.Built)
	second, err := open(t.Context(), usual(t), source)
	defer second.close()
	must(t, err)
	if second.Report.Outcome != finding.Built {
		t.Errorf("the second clone gave %v", second.Report.Failure)
	}
	passwords := []string{first.address.password}
	blanks.Lock()
	for _, b := range blanks.kept {
		passwords = append(passwords, b.password)
	}
	blanks.Unlock()
	for _, password := range passwords {
		other := second.address
		other.password = password
		_, err := other.connect(t.Context())
		if refused, ok := errors.AsType[*pgconn.PgError](err); !ok || refused.Code != invalidPassword {
			t.Errorf("an earlier password gave %v", err)
		}
	}
}
