//! Downloads a program from its makers and checks it against their published checksums.

use std::env::consts::{ARCH, OS};
use std::io::Cursor;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ring::digest::{SHA256, digest};

use super::Tool;
use crate::server::client_builder;

pub(super) struct Release {
    /// The folder that holds the archives and the checksum list.
    url: String,
    product: &'static str,
    version: &'static str,
}

impl Release {
    pub(super) fn of(tool: Tool) -> Self {
        let (product, version) = match (tool, tool.package()) {
            (Tool::Tofu, (_, version)) => ("tofu", version),
            // The last release under the MPL, whichever version conda-forge has.
            (Tool::Consul, (product, _)) => (product, "1.16.4"),
            (_, pinned) => pinned,
        };
        let url = match tool {
            Tool::Tofu => {
                format!("https://github.com/opentofu/opentofu/releases/download/v{version}")
            }
            _ => format!("https://releases.hashicorp.com/{product}/{version}"),
        };
        Self { url, product, version }
    }

    pub(super) fn unpack_into(&self, dir: &Path) -> Result<()> {
        let name = self.archive_name();
        let sums = self.download(&format!("{}_{}_SHA256SUMS", self.product, self.version))?;
        let sums = String::from_utf8(sums)?;
        let expected = sums
            .lines()
            .find_map(|line| line.split_once("  ").filter(|(_, file)| *file == name))
            .with_context(|| format!("{} lists no {name}", self.url))?
            .0;
        let archive = self.download(&name)?;
        let actual = sha256(&archive);
        ensure!(
            actual == expected,
            "{name} has the checksum {actual}, not the published {expected}"
        );
        Ok(zip::ZipArchive::new(Cursor::new(archive))?.extract(dir)?)
    }

    fn archive_name(&self) -> String {
        format!("{}_{}_{}.zip", self.product, self.version, platform())
    }

    fn download(&self, file: &str) -> Result<Vec<u8>> {
        let mut client = client_builder().timeout(Duration::from_secs(600));
        if cfg!(test) {
            client = client.no_proxy();
        }
        let response = client.build()?.get(format!("{}/{file}", self.url)).send()?;
        Ok(response.error_for_status()?.bytes()?.into())
    }
}

/// This platform as releases and provider mirrors name it, such as `linux_amd64`.
pub fn platform() -> String {
    let os = if OS == "macos" { "darwin" } else { OS };
    let arch = match ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{os}_{arch}")
}

fn sha256(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::io::Write;

    use zip::write::SimpleFileOptions;

    use super::*;
    use crate::{Reply, Server};

    fn archive(program: &str) -> Vec<u8> {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        zip.start_file("tofu", SimpleFileOptions::default().unix_permissions(0o755)).unwrap();
        zip.write_all(program.as_bytes()).unwrap();
        zip.finish().unwrap().into_inner()
    }

    fn unpack(published: &[u8], served: Vec<u8>, dir: &Path) -> Result<()> {
        let mut release = Release::of(Tool::Tofu);
        let name = release.archive_name();
        let sums = format!("{}  other.zip\n{}  {name}\n", sha256(b""), sha256(published));
        let server = Server::start(move |request| match request.path.trim_start_matches('/') {
            "tofu_1.11.5_SHA256SUMS" => Reply::text(200, &sums),
            file if file == name => Reply::bytes(200, served.clone()),
            _ => Reply::empty(404),
        });
        release.url = server.url().into();
        release.unpack_into(dir)
    }

    #[test]
    fn a_release_is_unpacked_as_a_program() {
        let dir = tempfile::tempdir().unwrap();
        let genuine = archive("genuine");
        unpack(&genuine, genuine.clone(), dir.path()).unwrap();
        let program = dir.path().join("tofu");
        assert_eq!(fs::read_to_string(&program).unwrap(), "genuine");
        #[cfg(unix)]
        assert_ne!(std::os::unix::fs::MetadataExt::mode(&program.metadata().unwrap()) & 0o100, 0);
    }

    #[test]
    fn an_archive_with_another_checksum_is_refused() {
        let dir = tempfile::tempdir().unwrap();
        let error = unpack(&archive("genuine"), archive("changed"), dir.path()).unwrap_err();
        assert!(error.to_string().contains("not the published"), "{error}");
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
    }
}
