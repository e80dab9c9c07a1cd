# A misspelt key in config_json is reported by name and nothing is written, rather than dropped so that a wider allow is stored.
# needs: consul >= 1.9
source lib.sh

put config '{"Kind":"service-defaults","Name":"ledger","Protocol":"http"}'
tf apply -auto-approve && fail "apply succeeded and Consul allows $(api GET config/service-intentions/ledger | pick 'j["Sources"][0]["Permissions"][0]["HTTP"]')"
expect config/service-intentions/ledger 'j["Name"]' absent
# Terraform quotes numbered configuration lines under an error; those do not count.
sed -n '/Error:/,$p' tf.out | grep -Ev '^ *[0-9]+:' | grep -qi methdos || fail "the error does not name the key: $(why)"
pass "the misspelt key was refused by name"
