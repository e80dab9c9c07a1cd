//! `cargo xtask pce`.

use anyhow::{Context, Result};
use clap::Args;
use palisade_pce_simulator::{Pce, Profile};
use palisade_testkit::server::Transport;

#[derive(Args)]
pub struct Serve {
    /// The PCE release: 21.5, 22.2, 22.5, 23.2, 25.2 or saas
    #[arg(long, default_value = "25.2")]
    profile: Profile,
    /// The port on 127.0.0.1; 0 is any free one
    #[arg(long, default_value_t = 0)]
    port: u16,
}

impl Serve {
    pub fn run(self) -> Result<()> {
        let pce = Pce::new(self.profile)?;
        pce.pair("web-1.example.com", &serde_json::json!({}));
        let server = pce.serve(&Transport::Plain, self.port);
        let server = server.with_context(|| {
            format!("cannot listen on port {}; choose another with --port", self.port)
        })?;
        for (name, value) in pce.variables(server.url()) {
            if cfg!(windows) {
                println!("$env:{name} = \"{value}\"");
            } else {
                println!("export {name}={value}");
            }
        }
        eprintln!(
            "\nA simulated PCE {} is listening, with one paired host, web-1.example.com.",
            self.profile
        );
        eprintln!(
            "Set these variables in another terminal. Ctrl-C stops it and forgets its objects."
        );
        loop {
            std::thread::park();
        }
    }
}
