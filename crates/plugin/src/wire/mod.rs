//! Protocol 6 on the wire: its messages, and the conversions to and from the model's types.

pub mod diagnostics;
pub mod messages;
pub mod schema;
pub mod value;
