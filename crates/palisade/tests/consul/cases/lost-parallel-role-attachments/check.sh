# Policy attachments to one role that are created and destroyed in parallel all take effect.
# needs: consul >= 1.7
source lib.sh

for n in $(seq 0 7); do put acl/policy '{"Name":"aisle-'$n'"}'; done
put acl/role '{"Name":"stocker"}'
TF_VAR_role_id=$(pick 'j["ID"]' <put.out); export TF_VAR_role_id
attached() { api GET acl/role/name/stocker | pick 'len(j.get("Policies") or [])'; }
relay <<'PY'
# Writes take a moment, as over a real network.
def before(method, path, body):
    if method == "PUT": time.sleep(0.2)
PY
export CONSUL_HTTP_ADDR=$RELAY
tf apply -auto-approve || fail "apply failed with $(attached) of 8 attached: $(why)"
[ "$(attached)" = 8 ] || fail "apply succeeded with $(attached) of 8 attached"
settled "after apply"
tf destroy -auto-approve || fail "destroy failed: $(why)"
[ "$(attached)" = 0 ] || fail "destroy succeeded with $(attached) still attached"
pass "8 attached, then 0"
