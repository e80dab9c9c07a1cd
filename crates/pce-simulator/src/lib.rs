//! A simulator of the Illumio PCE's API.
