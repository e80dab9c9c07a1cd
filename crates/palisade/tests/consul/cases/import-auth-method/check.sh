# An auth method imports by its name and plans empty.
# needs: consul >= 1.8
source lib.sh

put acl/auth-method '{"Name":"builds","Type":"jwt","MaxTokenTTL":"10m","Config":{"BoundIssuer":"builds","JWTValidationPubKeys":["-----BEGIN PUBLIC KEY-----\nMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAErVw/kcU0OEXiLyo+ynXoGQUjHksd\neuDk1JhLJ7HA8Gj8FZmkrOH6sDpXQd+HLmVaBK5vziYeFRz1BZ5QatyHlA==\n-----END PUBLIC KEY-----\n"]}}'
tf import consul_acl_auth_method.builds builds || fail "import failed: $(why)"
settled "after import"
pass "the auth method imported and the plan is empty"
