//! A cache for answers that a run needs to fetch only once.

use std::collections::BTreeMap;

use anyhow::Result;
use palisade_http::Locks;
use parking_lot::Mutex;

pub(crate) struct Memo<T> {
    answers: Mutex<BTreeMap<String, T>>,
    asking: Locks,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { answers: Mutex::default(), asking: Locks::default() }
    }
}

impl<T: Clone> Memo<T> {
    pub fn insert(&self, key: &str, answer: T) {
        self.answers.lock().insert(key.to_owned(), answer);
    }

    /// Callers with the same key wait for the first one's answer. A failure is not kept.
    pub fn get_or_try_insert(&self, key: &str, ask: impl FnOnce() -> Result<T>) -> Result<T> {
        self.asking.with(key, || {
            let known = self.answers.lock().get(key).cloned();
            known.map_or_else(|| ask().inspect(|answer| self.insert(key, answer.clone())), Ok)
        })
    }
}
