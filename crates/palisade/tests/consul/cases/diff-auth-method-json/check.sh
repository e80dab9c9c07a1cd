# An auth method whose config_json is hand-written (own spacing and key order) plans empty after apply.
# needs: consul >= 1.8
source lib.sh

apply
expect acl/auth-method/builds 'j["Config"]["BoundIssuer"]' builds
settled "after apply"
pass "the plan is empty"
