# While the provider address is unknown at plan time, no request goes to the fallback address and existing resources are not planned anew.
# needs: consul >= 1.7
source lib.sh

relay <<'PY'
# Stands for some other, empty Consul at the fallback address.
def before(method, path, body): return 404, ""
PY
export TF_VAR_address=$CONSUL_HTTP_ADDR CONSUL_HTTP_ADDR=$RELAY
apply
expect acl/roles '[r["Name"] for r in j]' "['stocker']"
tf plan -var generation=2 -out=plan.bin || fail "plan failed: $(why)"
[ -s relay.log ] && fail "$(wc -l <relay.log) requests went to the fallback address; plan: $(changes)"
changes | grep -q consul_acl_role && fail "the role is planned anew: $(changes)"
apply plan.bin
pass "the fallback address was left alone"
