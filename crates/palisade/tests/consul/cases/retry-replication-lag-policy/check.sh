# A new policy that cannot be read back at once, as in a secondary datacenter, still ends up in state.
# needs: consul >= 1.7
source lib.sh

relay <<'PY'
# Like a secondary datacenter: a new policy cannot be read for its first 1.5 seconds.
visible_at = 0
def after(method, path, status, data):
    global visible_at
    if method == "PUT" and path == "/v1/acl/policy": visible_at = time.time() + 1.5
def before(method, path, body):
    if method == "GET" and path.startswith("/v1/acl/policy/") and time.time() < visible_at: return 403, "ACL not found"
PY
export CONSUL_HTTP_ADDR=$RELAY
apply
sleep 2
settled "once the policy is readable"
expect acl/policies '[p["Name"] for p in j].count("prices")' 1
pass "the policy is in state"
