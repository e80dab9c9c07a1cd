//! Values, field tables, equivalence and the mapping to API JSON.
