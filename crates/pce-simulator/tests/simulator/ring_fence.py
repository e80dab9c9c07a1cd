"""Builds and provisions a rule set with Illumio's own client, and prints its active href."""

import os

from illumio import AMS, Label, LabelSet, PolicyComputeEngine, Rule, RuleSet, Service, ServicePort, Workload


def main() -> None:
    host, port = os.environ["ILLUMIO_PCE_HOST"].rsplit(":", 1)
    pce = PolicyComputeEngine(host, port=port, org_id=os.environ["ILLUMIO_PCE_ORG_ID"])
    pce.set_credentials(os.environ["ILLUMIO_API_KEY_USERNAME"], os.environ["ILLUMIO_API_KEY_SECRET"])
    pce.must_connect()

    shop = pce.labels.create(Label(key="app", value="shop"))
    https = pce.services.create(Service(name="HTTPS", service_ports=[ServicePort(port=443, proto="tcp")]))
    rule_set = pce.rule_sets.create(RuleSet(name="shop", scopes=[LabelSet(labels=[shop])]))
    rule = Rule.build(providers=[AMS], consumers=[pce.get_default_ip_list()], ingress_services=[{"href": https.href}])
    pce.rules.create(rule, parent=rule_set)
    pce.provision_policy_changes("Ring-fence the shop", [rule_set.href, https.href])

    results = pce.workloads.bulk_create([Workload(name=f"web-{n}") for n in range(501)])
    assert not any(result["errors"] for result in results)
    assert (len(pce.workloads.get()), len(pce.workloads.get_async())) == (500, 501)

    print(pce.rule_sets.get(policy_version="active", params={"name": "shop"})[0].href)


main()
