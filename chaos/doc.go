// Package chaos runs three nodes under seeded faults, and checks that nothing
// is lost or done twice. It is all tests, behind the build tag chaos: see docs/faults.md.
package chaos
