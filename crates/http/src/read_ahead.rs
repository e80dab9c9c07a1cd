//! Reads a whole collection in place of single objects, once a run proves large.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;

/// A run that refreshes no more than this from one collection never lists it.
const SINGLE_READS: usize = 8;

/// For refreshes only: what is about to be changed is read directly.
pub struct ReadAhead<T> {
    collections: Mutex<HashMap<String, Arc<Collection<T>>>>,
}

struct Collection<T> {
    /// Held while the list is fetched, so that readers wait for it and send nothing themselves.
    listing: Mutex<Listing<T>>,
    written: Mutex<HashSet<String>>,
}

enum Listing<T> {
    NotYet { reads: usize },
    Listed(HashMap<String, T>),
}

impl<T> Default for ReadAhead<T> {
    fn default() -> Self {
        Self { collections: Mutex::default() }
    }
}

impl<T: Clone> ReadAhead<T> {
    /// The listed copy of an object. On `None` the caller reads it singly: the run is small, the
    /// object was written by this process, or the list lacks it, which proves nothing.
    ///
    /// `collection` names all that `list` depends on. If `list` fails, it is not tried again.
    pub fn get<E>(
        &self,
        collection: &str,
        key: &str,
        list: impl FnOnce() -> Result<Vec<(String, T)>, E>,
    ) -> Option<T> {
        let collection = self.collection(collection);
        let is_written = || collection.written.lock().contains(key);
        if is_written() {
            return None;
        }
        let mut listing = collection.listing.lock();
        if let Listing::NotYet { reads } = &mut *listing {
            *reads += 1;
            if *reads > SINGLE_READS {
                *listing = Listing::Listed(list().unwrap_or_default().into_iter().collect());
            }
        }
        match &*listing {
            Listing::Listed(objects) if !is_written() => objects.get(key).cloned(),
            _ => None,
        }
    }

    /// Call before writing an object. From then on it is always read singly.
    pub fn forget(&self, collection: &str, key: &str) {
        self.collection(collection).written.lock().insert(key.to_owned());
    }

    fn collection(&self, name: &str) -> Arc<Collection<T>> {
        let new = || Collection {
            listing: Mutex::new(Listing::NotYet { reads: 0 }),
            written: Mutex::default(),
        };
        self.collections.lock().entry(name.to_owned()).or_insert_with(|| new().into()).clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_large_run_lists_and_a_write_is_never_hidden() {
        let (cache, mut lists) = (ReadAhead::default(), 0);
        let mut get = |key: &str| {
            cache.get("policies", key, || {
                lists += 1;
                Ok::<_, ()>(vec![("a".into(), 1), ("b".into(), 2)])
            })
        };
        assert!((0..SINGLE_READS).all(|_| get("a").is_none()));
        cache.forget("policies", "b");
        assert_eq!([get("a"), get("b"), get("unlisted"), get("a")], [Some(1), None, None, Some(1)]);
        assert_eq!(lists, 1);
    }
}
