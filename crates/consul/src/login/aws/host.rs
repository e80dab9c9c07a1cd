//! Files, commands, HTTP and hashes for the AWS library, which brings none of its own.

use std::collections::HashMap;
use std::process::{Command, Stdio};
use std::{env, fs};

use bytes::Bytes;
use palisade_http::Interrupt;
use reqsign_core::crypto::CryptoProvider;
use reqsign_core::{
    CommandExecute, CommandOutput, Context, Error, FileRead, HttpSend, Result, StaticEnv,
};
use ring::{digest, hmac};

/// A context in which `variables` stand for the environment. Its futures block instead of waiting.
pub fn context(variables: HashMap<String, String>, interrupt: &Interrupt) -> Context {
    let environment = StaticEnv { home_dir: env::home_dir(), envs: variables };
    Context::new()
        .with_env(environment)
        .with_file_read(Host)
        .with_http_send(Http(interrupt.clone()))
        .with_crypto(Host)
}

#[derive(Debug)]
struct Host;

impl FileRead for Host {
    async fn file_read(&self, path: &str) -> Result<Vec<u8>> {
        Ok(fs::read(path)?)
    }
}

#[derive(Debug)]
struct Http(Interrupt);

impl HttpSend for Http {
    async fn http_send(&self, request: http::Request<Bytes>) -> Result<http::Response<Bytes>> {
        crate::third_party::send(request, &self.0)
            .map_err(|error| Error::unexpected(format!("{error:#}")))
    }
}

/// Runs this line in a shell, whatever command the library asks for. The AWS SDK does the same with
/// `credential_process`, so the line may hold quotes, variables and pipes.
#[derive(Debug)]
pub struct ShellLine(pub String);

impl CommandExecute for ShellLine {
    async fn command_execute<'a>(&'a self, _: &'a str, _: &'a [&'a str]) -> Result<CommandOutput> {
        let (shell, flag) = if cfg!(windows) { ("cmd.exe", "/C") } else { ("sh", "-c") };
        let output = Command::new(shell).args([flag, &self.0]).stdin(Stdio::null()).output()?;
        Ok(CommandOutput {
            status: output.status.code().unwrap_or(-1),
            stdout: output.stdout,
            stderr: output.stderr,
        })
    }
}

impl CryptoProvider for Host {
    fn sha1(&self, input: &[u8]) -> Result<[u8; 20]> {
        array(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, input))
    }

    fn sha256(&self, input: &[u8]) -> Result<[u8; 32]> {
        array(digest::digest(&digest::SHA256, input))
    }

    fn hmac_sha1(&self, key: &[u8], input: &[u8]) -> Result<[u8; 20]> {
        array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, key), input))
    }

    fn hmac_sha256(&self, key: &[u8], input: &[u8]) -> Result<[u8; 32]> {
        array(hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), input))
    }
}

fn array<const LENGTH: usize>(hash: impl AsRef<[u8]>) -> Result<[u8; LENGTH]> {
    hash.as_ref().try_into().map_err(|_| Error::unexpected("a hash has the wrong length"))
}
