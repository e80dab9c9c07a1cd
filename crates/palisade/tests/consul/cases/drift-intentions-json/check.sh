# A service-intentions entry plans empty while untouched, and an outside change (flipped action, added source, added description) is planned and undone.
# needs: consul >= 1.9
source lib.sh
# tamper KIND/NAME STATEMENT: edits the config entry j behind Terraform's back.
tamper() { put config "$(api GET "config/$1" | python3 -c 'import json, sys; j = json.load(sys.stdin); exec(sys.argv[1]); print(json.dumps(j))' "$2")"; }

entry=service-intentions/strongroom
restored() { expect config/$entry 'sorted(s["Name"] + ":" + s["Action"] + s.get("Description", "") for s in j["Sources"])' "['lobby:deny', 'teller:allow']"; }
apply
settled "before any outside change, so drift cannot be told from noise"
tamper $entry '[s.update(Action="allow") for s in j["Sources"]]'
noticed "a deny became an allow"; restored
tamper $entry 'j["Sources"].append({"Name": "stranger", "Action": "allow"})'
noticed "a source was added"; restored
tamper $entry 'j["Sources"][0]["Description"] = "edited by hand"'
noticed "a description was added"; restored
settled "after the repairs"
pass "three outside changes were seen and undone"
