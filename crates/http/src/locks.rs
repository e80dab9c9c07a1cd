//! One lock for each name, so that changes to one parent object take turns.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

#[derive(Default)]
pub struct Locks(Mutex<HashMap<String, Arc<Mutex<()>>>>);

impl Locks {
    pub fn with<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        let lock = self.0.lock().entry(name.to_owned()).or_default().clone();
        let _held = lock.lock();
        work()
    }
}
