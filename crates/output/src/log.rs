//! The debug log, on standard error. Terraform takes a provider's lines into its own log.

use std::fmt::Arguments;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{plain_line, warn};

static IS_ON: AtomicBool = AtomicBool::new(false);

pub fn turn_on() {
    IS_ON.store(true, Ordering::Relaxed);
}

/// `message` must hold no secret.
pub fn debug(message: Arguments) {
    if IS_ON.load(Ordering::Relaxed) {
        warn(format!("[DEBUG] {}", plain_line(&message.to_string())));
    }
}
