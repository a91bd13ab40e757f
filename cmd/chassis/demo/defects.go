package demo

import (
	_ "embed"

	"chassis/domain/surface/access"
)

//go:embed repairs.txtar
var repairs []byte

type area struct {
	ID     string   `json:"id"`
	Title  string   `json:"title"`
	Paths  []string `json:"paths"`
	Lenses []string `json:"lenses"`
	Risk   int      `json:"risk"`
}

var areas = []area{
	{"commands", "The command line and the store", []string{"cmd/**", "store/**", "go.mod"}, []string{"authorisation", "injection", "error-handling"}, 4},
	{"orders", "Orders and refunds", []string{"orders/**"}, []string{"authorisation", "concurrency", "data-integrity"}, 5},
	{"billing", "Prices, tax and coupons", []string{"billing/**"}, []string{"correctness", "error-handling", "tests"}, 5},
	{"catalog", "Product search", []string{"catalog/**"}, []string{"injection", "correctness"}, 3},
	{"database", "Tables and grants", []string{"db/**"}, []string{"authorisation", "data-integrity", "secrets"}, 4},
}

// quote is some text of a file. Its line is looked up in the checkout.
type quote struct{ file, text string }

// sighting is how a defect is reported by the investigator who has that lens and the first quote's file.
type sighting struct {
	lens, title, description string
	quotes                   []quote
}

// defect is something that the scripted workers find, with their part at each later stage.
type defect struct {
	severity  string
	sightings []sighting
	access    *access.Claim
	// verdict is the finding auditor's reason for confirming it.
	verdict string
	cluster string
	// mended replaces the first quote of the first sighting, and test proves that. Without them, a migration is the repair.
	mended, test string
	summary      string
}

var defects = []defect{
	{
		severity: "critical",
		sightings: []sighting{{
			"injection", "A search word is run as SQL",
			"Search pastes the word into its query. A word that closes the quote can read any table, password digests included.",
			[]quote{{"catalog/search.go", `db.Query("SELECT name FROM products WHERE strpos(name, '" + word + "') > 0 ORDER BY name")`}},
		}},
		verdict: "The word comes straight from the command line, and nothing quotes it.", cluster: "requests",
		mended: `db.Query("SELECT name FROM products WHERE strpos(name, :'p1') > 0 ORDER BY name", word)`,
		test:   "TestSearchWordIsAValue", summary: "Pass the word as a value.",
	},
	{
		severity: "high",
		sightings: []sighting{{
			"authorisation", "Any customer can read and refund another's order",
			"Get loads an order by its id and never compares its owner with the customer. Refund relies on Get.",
			[]quote{{"orders/orders.go", "if len(rows) == 0 {"}},
		}, {
			"authorisation", "The order command shows orders of other customers",
			"With SHOP_CUSTOMER=8, shop order 1042 prints an order of customer 7.",
			[]quote{{"cmd/shop/main.go", "return orders.Get(db, customer, args[1])"}, {"orders/orders.go", "if len(rows) == 0 {"}},
		}},
		verdict: "Get does not use its customer, and no caller checks the owner.", cluster: "requests",
		mended: "if len(rows) == 0 || rows[0][0] != customer {",
		test:   "TestOrderOfAnother", summary: "Treat another customer's order as missing.",
	},
	{
		severity: "high",
		sightings: []sighting{{
			"correctness", "Refunds can add up to more than was paid",
			"CheckRefund ignores earlier refunds, so 600 of a payment of 1000 can be refunded again and again.",
			[]quote{{"billing/billing.go", "if cents <= 0 || cents > paid {"}},
		}},
		verdict: "The argument refunded is unused, and the table has no constraint on it.", cluster: "billing",
		mended: "if cents <= 0 || cents > paid-refunded {",
		test:   "TestRefundsAddUp", summary: "Count earlier refunds.",
	},
	{
		severity: "medium",
		sightings: []sighting{{
			"correctness", "A coupon over 100% makes the total negative",
			"Discounted takes any percentage, so a coupon of 150 on 1000 has the shop owe 595.",
			[]quote{{"billing/billing.go", "return net - net*percent/100"}},
		}},
		verdict: "Neither the code nor the table of coupons bounds the percentage.", cluster: "billing",
		mended: "if percent <= 0 {\n\t\treturn net\n\t}\n\tif percent >= 100 {\n\t\treturn 0\n\t}\n\treturn net - net*percent/100",
		test:   "TestCouponTakesAtMostEverything", summary: "Keep the percentage between 0 and 100.",
	},
	{
		severity: "low",
		sightings: []sighting{{
			"correctness", "Tax is rounded down",
			"The tax on 1999 is 379.81, which Tax makes 379 although it promises the nearest cent.",
			[]quote{{"billing/billing.go", "return net * taxPercent / 100"}},
		}},
		verdict: "Integer division drops the fraction.", cluster: "billing",
		mended: "return (net*taxPercent + 50) / 100",
		test:   "TestTaxIsRounded", summary: "Round to the nearest cent.",
	},
	{
		severity: "high",
		sightings: []sighting{{
			"authorisation", "Visitors can list every coupon code",
			"The storefront's migration lets guest read the coupons along with the products.",
			[]quote{{"db/migrations/0003_storefront.sql", "GRANT SELECT ON products, coupons TO guest;"}},
		}},
		access:  &access.Claim{Role: "guest", Privilege: "SELECT", Object: "public.coupons"},
		verdict: "The grant is in a committed migration, and no later one revokes it.", cluster: "grants",
		summary: "Revoke the grant.",
	},
	// This one is no defect of production's. The auditor believes it, and Chassis finds that out.
	{
		severity: "high",
		sightings: []sighting{{
			"authorisation", "Analysts can read customers' password digests",
			"An analyst is a member of clerk, and clerk may read the whole table of customers.",
			[]quote{{"db/dev_roles.sql", "GRANT clerk TO analyst;"}, {"db/migrations/0002_access.sql", "GRANT SELECT ON products, customers, coupons TO clerk;"}},
		}},
		access:  &access.Claim{Role: "analyst", Privilege: "SELECT", Object: "public.customers"},
		verdict: "Both grants stand as cited.",
	},
}

// drifted is the workers' part for the finding that Chassis makes of production's drift.
var drifted = defect{
	access:  &access.Claim{Role: "guest", Privilege: "SELECT", Object: "public.customers"},
	verdict: "No migration grants this, and the table holds password digests.", cluster: "grants",
	summary: "Revoke what was granted by hand.",
}

type cluster struct {
	ID       string   `json:"id"`
	Title    string   `json:"title"`
	Plan     string   `json:"plan"`
	Paths    []string `json:"paths"`
	Findings []string `json:"findings"`
}

var clusters = []cluster{
	{
		ID: "requests", Title: "Distrust what a customer sends", Plan: "Pass the search word as a value, and compare an order's owner with the caller.",
		Paths: []string{"catalog/search.go", "catalog/quoting_test.go", "orders/orders.go", "orders/owner_test.go"},
	},
	{
		ID: "billing", Title: "Mend the billing arithmetic", Plan: "Count earlier refunds, cap coupons at 100% and round tax to the nearest cent. All three are in billing/.",
		Paths: []string{"billing/billing.go", "billing/limits_test.go"},
	},
	{
		ID: "grants", Title: "Take back what visitors can read", Plan: "Revoke guest's access to coupons and customers in a new migration.",
		Paths: []string{"db/migrations/0004_close_guest_access.sql"},
	},
}

// decisions are the operator's, in the order in which it prefers them.
var decisions = []struct{ option, reason string }{
	{"merge", "The repairs go to a branch that can be deleted, and the migration is not deployed."},
	{"proceed", "Production is this shop's database, and what differs can be audited like any finding."},
	{"converge", "Another round would meet the same limits."},
}
