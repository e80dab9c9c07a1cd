//! Ctrl-C, `SIGTERM` and `SIGHUP`, which all ask for the same orderly stop.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Once, mpsc};
use std::{io, process, thread};

use palisade_output::warn;

use crate::Interrupt;

static INTERRUPT: LazyLock<Interrupt> = LazyLock::new(Interrupt::new);
static DEFERRALS: AtomicUsize = AtomicUsize::new(0);

/// What a signal fires while it is [deferred](defer). A command's clients heed it.
pub fn interrupt() -> Interrupt {
    INTERRUPT.clone()
}

#[must_use]
pub struct Deferral(());

/// For as long as the result lives, a signal fires [`interrupt`] and does not end the program.
pub fn defer() -> Deferral {
    static WATCHING: Once = Once::new();
    DEFERRALS.fetch_add(1, Ordering::SeqCst);
    WATCHING.call_once(|| {
        let (ready, is_ready) = mpsc::channel::<()>();
        thread::spawn(move || {
            if let Err(error) = watch(ready) {
                warn(format!("warning: cannot watch for signals: {error}"));
            }
        });
        // Ends when the sender is dropped.
        is_ready.recv().unwrap_or_default();
    });
    Deferral(())
}

impl Drop for Deferral {
    fn drop(&mut self) {
        DEFERRALS.fetch_sub(1, Ordering::SeqCst);
    }
}

fn watch(ready: mpsc::Sender<()>) -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread().enable_io().build()?.block_on(async {
        let mut signals = Signals::catch()?;
        drop(ready);
        loop {
            let number = signals.next().await;
            if DEFERRALS.load(Ordering::SeqCst) == 0 {
                process::exit(128 + number);
            }
            INTERRUPT.cancel();
        }
    })
}

/// While this lives, and afterwards, the signals no longer end the program by themselves.
#[cfg(unix)]
pub struct Signals([tokio::signal::unix::Signal; 3]);

#[cfg(unix)]
impl Signals {
    /// Needs a Tokio runtime.
    pub fn catch() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        let kinds = [SignalKind::hangup(), SignalKind::interrupt(), SignalKind::terminate()];
        let [hangup, interrupt, terminate] = kinds.map(signal);
        Ok(Self([hangup?, interrupt?, terminate?]))
    }

    async fn next(&mut self) -> i32 {
        let [hangup, interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = hangup.recv() => 1,
            _ = interrupt.recv() => 2,
            _ = terminate.recv() => 15,
        }
    }
}

/// While this lives, Ctrl-C no longer ends the program by itself.
#[cfg(windows)]
pub struct Signals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl Signals {
    /// Needs a Tokio runtime.
    pub fn catch() -> io::Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self)
    }

    async fn next(&mut self) -> i32 {
        self.0.recv().await;
        2
    }
}
