# Changing the address of a consul_node leaves the services on it registered at the end of that apply.
# needs: consul >= 1.7
source lib.sh

apply
apply -var address=192.0.2.21
expect catalog/node/quay '[j["Node"]["Address"], sorted(j["Services"])]' "['192.0.2.21', ['scale']]"
settled "after the address change" -var address=192.0.2.21
pass "the service survived the address change"
