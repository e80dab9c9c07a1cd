# Changing one subkey of a consul_key_prefix writes that key alone.
# needs: consul >= 1.7
source lib.sh

apply
relay <<'PY'
def before(method, path, body):
    if method != "PUT": return
    keys = sum(op.get("KV", {}).get("Verb") in ("set", "cas") for op in json.loads(body)) if path == "/v1/txn" else 1
    with open("writes.log", "a") as log: log.write("key\n" * keys)
PY
CONSUL_HTTP_ADDR=$RELAY apply -var first=12
[ "$(api GET 'kv/prices/item-0?raw')" = 12 ] || fail "the new value was not written"
writes=$(wc -l <writes.log)
[ "$writes" -eq 1 ] || fail "$writes keys were written for 1 changed"
pass "1 key was written"
