# A service-defaults entry plans empty while untouched, and an outside change to a field the configuration never mentions is planned and undone.
# needs: consul >= 1.7
source lib.sh
# tamper KIND/NAME STATEMENT: edits the config entry j behind Terraform's back.
tamper() { put config "$(api GET "config/$1" | python3 -c 'import json, sys; j = json.load(sys.stdin); exec(sys.argv[1]); print(json.dumps(j))' "$2")"; }

entry=service-defaults/strongroom
apply
settled "before any outside change, so drift cannot be told from noise"
tamper $entry 'j["MeshGateway"] = {"Mode": "remote"}'
noticed "a mesh gateway mode was set"
expect config/$entry 'j.get("MeshGateway", {}).get("Mode", "")' ""
api DELETE config/$entry >/dev/null
noticed "the entry was deleted"
expect config/$entry 'j["Protocol"]' http
settled "after the repairs"
pass "both outside changes were seen and undone"
