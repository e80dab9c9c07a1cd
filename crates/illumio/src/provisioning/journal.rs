//! `hrefs.csv`, the list of drafts that waits for `palisade provision`.
//!
//! It keeps upstream's form, `kind,href`, so that either program can read it. A second file adds
//! what that form cannot say: on which PCE each draft was written, and with what content.

use std::collections::BTreeSet;
use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use palisade_output::{Draft, Readers, log};
use same_file::Handle;

use super::claims::{Claim, Claims};
use crate::Href;

const LARGEST_FILE: u64 = 64 << 20;
const DELETED: &str = "deleted";
const UNREAD: &str = "unread";

/// Both files, locked against other provider processes while it lives.
pub struct Journal {
    path: PathBuf,
    file: File,
}

/// One line of the second file.
struct DetailLine {
    pce: String,
    href: Href,
    claim: String,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Option<Self>> {
        match Self::lock(path, OpenOptions::new().read(true).write(true)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            journal => journal.map(Some).with_context(|| format!("cannot open {}", path.display())),
        }
    }

    pub fn create(path: &Path) -> Result<Self> {
        Self::lock(path, owner_only().read(true).write(true))
            .with_context(|| format!("cannot open {}", path.display()))
    }

    fn lock(path: &Path, options: &OpenOptions) -> io::Result<Self> {
        loop {
            let file = options.open(path)?;
            if file.try_lock().is_err() {
                log::debug(format_args!("waiting: another run has locked {}", path.display()));
                file.lock()?;
            }
            // Whoever held the lock may have removed or replaced the file.
            let locked = Handle::from_file(file.try_clone()?)?;
            if Handle::from_path(path).is_ok_and(|current| current == locked) {
                return Ok(Self { path: path.to_owned(), file });
            }
        }
    }

    fn details_path(&self) -> PathBuf {
        self.path.with_extension("palisade.csv")
    }

    pub fn append(&mut self, pce: &str, href: &Href, claim: &Claim) -> Result<()> {
        let length = self.file.seek(SeekFrom::End(0))?;
        let mut last = [b'\n'];
        if length > 0 {
            self.file.seek_relative(-1)?;
            self.file.read_exact(&mut last)?;
        } else {
            // This is a new list. Upstream's `provision` removes only `hrefs.csv`, so old details
            // may remain.
            remove_if_present(&self.details_path())?;
        }
        let claim = match claim {
            Claim::Content(digest) => digest,
            Claim::Deleted => DELETED,
            Claim::Unread | Claim::Whole => UNREAD,
        };
        let mut details = owner_only().write(true).open(self.details_path())?;
        append_whole(&mut details, &format!("{pce},{href},{claim}\n"))?;
        let separator = if last == [b'\n'] { "" } else { "\n" };
        Ok(append_whole(&mut self.file, &format!("{separator}{}", line(&href.unit())))?)
    }

    /// The claims for this PCE. A line without details, such as upstream writes, counts for any PCE.
    pub fn claims(&mut self, pce: &str) -> Result<Claims> {
        let (units, details) = (self.units()?, self.details()?);
        let mut claims = Claims::default();
        let explained: BTreeSet<_> = details.iter().map(|detail| detail.href.unit()).collect();
        for unit in units.difference(&explained) {
            claims.add(unit, Claim::Whole);
        }
        for detail in
            details.iter().filter(|detail| detail.pce == pce && units.contains(&detail.href.unit()))
        {
            let claim = match detail.claim.as_str() {
                DELETED => Claim::Deleted,
                UNREAD => Claim::Unread,
                digest => Claim::Content(digest.to_owned()),
            };
            claims.add(&detail.href, claim);
        }
        Ok(claims)
    }

    /// Forgets the drafts of this PCE, and returns how many of other PCEs are left.
    pub fn clear_pce(mut self, pce: &str) -> Result<usize> {
        let (units, mut details) = (self.units()?, self.details()?);
        details.retain(|detail| detail.pce != pce && units.contains(&detail.href.unit()));
        let left: BTreeSet<_> = details.iter().map(|detail| detail.href.unit()).collect();
        // Change the details first: the lock is on `hrefs.csv`, and ends when that is replaced.
        if left.is_empty() {
            remove_if_present(&self.details_path())?;
            fs::remove_file(&self.path)?;
            return Ok(0);
        }
        let lines =
            details.iter().map(|DetailLine { pce, href, claim }| format!("{pce},{href},{claim}\n"));
        let files = [
            Draft::prepare(&self.details_path(), lines.collect::<String>(), Readers::Usual)?,
            Draft::prepare(&self.path, left.iter().map(line).collect::<String>(), Readers::Usual)?,
        ];
        for file in files {
            file.commit()?;
        }
        Ok(left.len())
    }

    fn units(&mut self) -> Result<BTreeSet<Href>> {
        self.file.rewind()?;
        let unit = |(line, fields): (u64, Vec<String>)| match fields.as_slice() {
            [kind, href]
                if href.starts_with("/orgs/")
                    && Href::from(href.as_str()).subset_key() == Some(kind) =>
            {
                Ok(Href::from(href.as_str()).draft().unit())
            }
            _ => bail!(
                "{}, line {line}: expected a kind, a comma and an href, such as `ip_lists,/orgs/1/sec_policy/draft/ip_lists/7`",
                self.path.display()
            ),
        };
        records(&self.file, &self.path)?.into_iter().map(unit).collect()
    }

    fn details(&self) -> Result<Vec<DetailLine>> {
        let path = self.details_path();
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            file => file.with_context(|| format!("cannot open {}", path.display()))?,
        };
        let detail = |(line, fields): (u64, Vec<String>)| match <[String; 3]>::try_from(fields) {
            Ok([pce, href, claim]) => Ok(DetailLine { pce, href: href.into(), claim }),
            Err(_) => {
                bail!("{}, line {line}: expected a PCE, an href and a digest", path.display())
            }
        };
        records(&file, &path)?.into_iter().map(detail).collect()
    }
}

/// The lines that are not blank, each with its number.
fn records(mut file: &File, path: &Path) -> Result<Vec<(u64, Vec<String>)>> {
    ensure!(
        file.metadata()?.len() <= LARGEST_FILE,
        "{} is larger than the limit of 64 MiB",
        path.display()
    );
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let mut reader = csv::ReaderBuilder::new();
    let mut records = Vec::new();
    for record in reader
        .has_headers(false)
        .flexible(true)
        .trim(csv::Trim::All)
        .from_reader(text.as_bytes())
        .records()
    {
        let record = record?;
        let fields: Vec<_> =
            record.iter().filter(|field| !field.is_empty()).map(str::to_owned).collect();
        if !fields.is_empty() {
            records.push((record.position().map_or(0, csv::Position::line), fields));
        }
    }
    Ok(records)
}

/// Appends all of `text` or none of it. Half a line on a full disk might name another object.
fn append_whole(file: &mut File, text: &str) -> io::Result<()> {
    let length = file.seek(SeekFrom::End(0))?;
    file.write_all(text.as_bytes()).inspect_err(|_| drop(file.set_len(length)))
}

fn line(unit: &Href) -> String {
    format!("{},{unit}\n", unit.subset_key().unwrap_or_default())
}

fn owner_only() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true);
    options
}

fn remove_if_present(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LIST: &str = "/orgs/1/sec_policy/draft/ip_lists/7";

    fn units_in(bytes: &[u8]) -> Result<Vec<String>> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("hrefs.csv");
        fs::write(&path, bytes).unwrap();
        Ok(Journal::create(&path)?.claims("pce")?.units().into_iter().map(String::from).collect())
    }

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = format!("ip_lists,{LIST}\n");
        let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let texts = [
            format!("\u{feff}ip_lists,{LIST}\r\n\r\n"),
            format!("\"ip_lists\", {LIST} ,\n \n"),
            clean.repeat(2),
            clean,
        ];
        for bytes in texts.map(String::into_bytes).into_iter().chain([utf16]) {
            assert_eq!(units_in(&bytes).unwrap(), [LIST]);
        }
    }

    #[test]
    fn a_line_that_waits_for_a_provisioning_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("hrefs.csv");
        // With a line of another PCE the file is replaced, and without one removed.
        for earlier in ["pce", "other"] {
            let mut provisioning = Journal::create(&path).unwrap();
            provisioning.append(earlier, &LIST.replace('7', "6").into(), &Claim::Deleted).unwrap();
            std::thread::scope(|scope| {
                scope
                    .spawn(|| Journal::create(&path)?.append("pce", &LIST.into(), &Claim::Deleted));
                std::thread::sleep(std::time::Duration::from_millis(50));
                provisioning.clear_pce("pce").unwrap();
            });
            let claims = Journal::create(&path).unwrap().claims("pce").unwrap();
            assert_eq!(claims.units(), [Href::from(LIST)].into());
        }
    }

    #[test]
    fn a_bad_line_is_named() {
        let error = units_in(format!("ip_lists,{LIST}\nservices,{LIST}\n").as_bytes()).unwrap_err();
        assert!(
            error.to_string().contains("hrefs.csv, line 2: expected a kind, a comma and an href"),
            "{error}"
        );
    }
}
