package rating

// BattlesPerVoter is the most battles that one voter gives to a verdict or a retirement. The tests behind both
// take battles as independent, which those of one voter are not: each voter has a taste of their own.
const BattlesPerVoter = 5

// VoterCap counts the battles that each voter has given to one verdict.
type VoterCap map[string]int

// Admit reports whether the verdict takes one more battle from the voter, and counts it if so. A limit of 0 is none.
func (c VoterCap) Admit(voter string, limit int) bool {
	if limit > 0 && c[voter] >= limit {
		return false
	}
	c[voter]++
	return true
}
