package starter

import (
	"regexp"
	"strings"
)

var (
	// wordStart finds the places in a camelCase name where a word starts, and wordGap what is between words.
	wordStart = regexp.MustCompile(`([a-z])([A-Z])|([A-Z])([A-Z][a-z])`)
	wordGap   = regexp.MustCompile(`[^\pL]+`)

	// secretPart may be anywhere in a name. A secretWord is too short for that: shipping has a pin.
	secretPart = regexp.MustCompile(`passw|passphrase|passcode|secret|token|credential|mnemonic|cookie|session|密码|密钥|` +
		`(api|access|private|priv|auth|signing|encryption|license|activation|reset|recovery|stream|ssh|app)_?key|` +
		`(recovery|backup|reset|verification|confirmation|activation|auth|security|access)_?(code|answer)|` +
		`card_?(number|num|no)|credit_?card|social_?security|account_?number|two_?factor`)
	secretWord = regexp.MustCompile(`(^|_)(pass|pw|pwd|psw|salt|hash|hashed|digest|encrypted|pin|otp|totp|mfa|jwt|nonce|bearer|ssn|cvv|cvc|iban|dsn)s?(_|$)`)
)

// looksSecret judges a column or a table by its name. It would rather leave out too much.
func looksSecret(name string) bool {
	words := strings.ToLower(wordGap.ReplaceAllString(wordStart.ReplaceAllString(name, "${1}${3}_${2}${4}"), "_"))
	return secretPart.MatchString(words) || secretWord.MatchString(words)
}
