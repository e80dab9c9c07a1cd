# Typed service-defaults with only limits under upstream_config.defaults applies and plans empty.
# needs: consul >= 1.10
source lib.sh

apply
expect config/service-defaults/till 'j["UpstreamConfig"]["Defaults"]["Limits"]["MaxConnections"]' 64
settled "after apply"
pass "the limit is stored and the plan is empty"
