# A run with a token Consul does not know fails and keeps the policy in state, while a policy that really is deleted is still created again.
# needs: consul >= 1.7
source lib.sh

apply
CONSUL_HTTP_TOKEN=7f0e3c1a-52b4-4d08-9c66-0a9d1e2b3c4d tf apply -refresh-only -auto-approve
code=$?
"$TF" state list | grep -qx consul_acl_policy.prices || fail "the refresh exited $code and dropped a policy that still exists from state"
[ $code != 0 ] || fail "the refresh succeeded with an unknown token"
settled "with the good token again"
api DELETE "acl/policy/$(api GET acl/policies | pick '[p["ID"] for p in j if p["Name"] == "prices"][0]')" >/dev/null
noticed "the policy was deleted"
expect acl/policies '[p["Name"] for p in j].count("prices")' 1
pass "the unknown token failed, state was kept, and a real deletion was repaired"
