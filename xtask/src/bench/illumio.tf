# Hrefs stand in for references, which cost Terraform itself the square of the count.
locals {
  estate = jsondecode(file("estate.json"))
}

import {
  for_each = local.estate.labels
  to       = illumio-core_label.role[each.key]
  id       = each.value
}

resource "illumio-core_label" "role" {
  count = length(local.estate.labels)
  key   = "role"
  value = "role-${count.index}"
}

import {
  for_each = local.estate.workloads
  to       = illumio-core_unmanaged_workload.host[each.key]
  id       = each.value
}

resource "illumio-core_unmanaged_workload" "host" {
  count = length(local.estate.workloads)
  name  = "host-${count.index}"

  labels {
    href = local.estate.labels[count.index]
  }
}

import {
  for_each = local.estate.rule_sets
  to       = illumio-core_rule_set.app[each.key]
  id       = each.value
}

resource "illumio-core_rule_set" "app" {
  count = length(local.estate.rule_sets)
  name  = "app-${count.index}"

  scopes {}
}

import {
  for_each = local.estate.rules
  to       = illumio-core_security_rule.https[each.key]
  id       = each.value
}

resource "illumio-core_security_rule" "https" {
  count         = length(local.estate.rules)
  rule_set_href = local.estate.rule_sets[floor(count.index / local.estate.rules_per_set)]
  enabled       = true

  consumers {
    actors = "ams"
  }

  providers {
    label {
      href = local.estate.labels[count.index]
    }
  }

  ingress_services {
    proto = 6
    port  = 443
  }

  resolve_labels_as {
    consumers = ["workloads"]
    providers = ["workloads"]
  }
}
