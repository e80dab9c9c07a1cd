//! What a create does about an object that is there already.

/// The provider's `on_existing`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum OnExisting {
    /// Fail if it has other content.
    #[default]
    Fail,
    Overwrite,
}
