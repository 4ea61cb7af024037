package starter

import (
	"strings"
	"testing"
)

func TestLooksSecret(t *testing.T) {
	for names, want := range map[string]bool{
		"password PASSWORD_HASH encrypted_password user_pass passwd pwd2 userPwd APIKey apikey api-key stripeSecretKey remember_token " +
			"salt otp_seed TOTPSeed two_factor_recovery_codes user_activation_key card_no SSN cvv PIN sessions oauth_access_tokens 用户密码": true,
		"id email name shipping passenger compass basalt hashtag meta_key sort_key keyboard country_code author pinned created_at cardinality": false,
	} {
		for name := range strings.FieldsSeq(names) {
			if looksSecret(name) != want {
				t.Errorf("looksSecret(%q) is not %t", name, want)
			}
		}
	}
}
