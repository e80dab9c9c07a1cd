//! Generic code finds fields by name. These tests check each such name against the field tables.

use super::tables;
use crate::fields::{CREATED_AT, ID, REVISION, UPDATE_TYPE, UPDATED_BY};
use crate::kind::Home;
use crate::object::{ALTERNATIVES, CLEARED_BY_NULL};

#[test]
fn every_model_has_the_fields_that_its_kind_implies() {
    for (kind, table) in tables() {
        let mut names = vec![ID];
        names.extend(kind.names);
        if let Home::Parent(_, parent_href) = kind.home {
            names.push(parent_href);
        }
        if kind.is_versioned() {
            names.extend([REVISION, UPDATE_TYPE, CREATED_AT, UPDATED_BY]);
        }
        for name in names {
            assert!(table.field(name).is_some(), "a {} has no field `{name}`", kind.noun);
        }
    }
}

#[test]
fn every_field_that_is_cleared_in_its_own_way_exists() {
    let tables = tables();
    for name in CLEARED_BY_NULL.into_iter().chain(ALTERNATIVES) {
        let exists = tables.iter().any(|(_, table)| table.field(name).is_some());
        assert!(exists, "no model has a field `{name}`");
    }
}
