//! Runs real Terraform and real Consul for tests, the demo and benchmarks.
