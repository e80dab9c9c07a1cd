# A key write that is answered twice with 500 "No cluster leader" is tried again and the apply succeeds.
# needs: consul >= 1.7
source lib.sh

relay <<'PY'
refusals = [(500, "No cluster leader")] * 2
def before(method, path, body):
    if method == "PUT" and refusals: return refusals.pop()
PY
export CONSUL_HTTP_ADDR=$RELAY
apply
expect 'kv/shop/hours' '__import__("base64").b64decode(j[0]["Value"]).decode()' 9-17
pass "the apply outlasted $(grep -c ' 500$' relay.log) refusals"
