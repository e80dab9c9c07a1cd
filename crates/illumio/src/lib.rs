//! The Illumio Core client and provider.
