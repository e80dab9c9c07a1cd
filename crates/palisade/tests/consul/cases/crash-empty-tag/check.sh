# An empty string among the tags of a consul_service is stored as Consul stores it, without a crash.
# needs: consul >= 1.7
source lib.sh

apply
expect catalog/service/queue 'j[0]["ServiceTags"]' "['blue', '']"
settled "after apply"
pass "both tags are stored"
