//! `palisade traffic`.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::{ArgGroup, Args, Subcommand, value_parser};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};
use palisade_access::traffic::{Evidence, Source};
use palisade_consul::traffic::{self as mesh, LogOptions, Names};
use palisade_http::{Settings, signals};
use palisade_illumio::traffic::{MAX_ROWS, read_flows};
use palisade_output::{plain_line, reading, say, warn, write_whole};

/// The file is written, but a source is cut.
const INCOMPLETE: u8 = 3;
const USUAL_SPAN: SignedDuration = SignedDuration::from_hours(30 * 24);
const GZIP: [u8; 2] = [0x1f, 0x8b];
const BUFFER_BYTES: usize = 1 << 16;

#[derive(Subcommand)]
pub enum Traffic {
    /// From the sidecars' declared upstreams, and from their metrics and access logs
    Consul(Box<Mesh>),
    /// From the flows on the PCE that the ILLUMIO_* variables name
    Illumio {
        #[command(flatten)]
        output: Output,
        /// The most rows to ask for in one query
        #[arg(long, value_name = "ROWS", default_value_t = MAX_ROWS, value_parser = value_parser!(u32).range(1..=i64::from(MAX_ROWS)))]
        max_rows: u32,
    },
}

#[derive(Args)]
#[command(
    after_help = "The exit code is 3 if the file is written but a source is cut, so that calls are missing."
)]
pub struct Output {
    /// The traffic file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How far to look back, such as 12h or 7d, or from which date or time [default: 30d]
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
}

#[derive(Args)]
#[command(group(ArgGroup::new("seen").multiple(true)))]
pub struct Mesh {
    #[command(flatten)]
    output: Output,
    /// Ask this Prometheus for the sidecars' metrics. PROMETHEUS_TOKEN may hold a bearer token
    #[arg(long, value_name = "URL", group = "seen")]
    prometheus: Option<String>,
    /// Read what sidecars serve at /stats/prometheus, or - for standard input; may be repeated
    #[arg(long, value_name = "FILE", num_args = 1.., group = "seen")]
    metrics: Vec<PathBuf>,
    /// Read a sidecar's access log, plain or gzip, or - for standard input; may be repeated. Without --since, all of it counts
    #[arg(long, value_name = "FILE", num_args = 1.., group = "seen")]
    access_log: Vec<PathBuf>,
    /// Whose sidecar wrote the logs, which Consul's default format does not say
    #[arg(long, value_name = "NAME", requires = "access_log")]
    service: Option<String>,
    /// Do not ask Consul, and so leave out the declared upstreams
    #[arg(long, requires = "seen")]
    offline: bool,
    #[command(flatten)]
    connection: palisade_consul::ConnectionFlags,
}

impl Traffic {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Consul(mesh) => mesh.output.write(mesh.collect()?),
            Self::Illumio { output, max_rows } => {
                let pce = palisade_illumio::Client::from_environment()?;
                reading("the flows");
                output.write(vec![read_flows(&pce, output.start()?, max_rows)?])
            }
        }
    }
}

impl Mesh {
    fn collect(&self) -> Result<Vec<Source>> {
        let service = self.service.as_deref().map(str::trim);
        ensure!(
            service.is_none_or(|it| !it.is_empty() && !it.contains('*')),
            "--service takes the name of one service"
        );
        let (mut sources, mut names) = (Vec::new(), Names::default());
        if !self.offline {
            reading("the catalog");
            let read = mesh::read_catalog(&self.connection.connect()?);
            let (declared, known) =
                read.context("cannot read the catalog (--offline does without it)")?;
            sources.push(declared);
            names = known;
        }
        if let Some(url) = &self.prometheus {
            reading("the metrics");
            let read = mesh::read_prometheus(&prometheus(url)?, self.output.start()?, &names);
            sources.push(read.context("cannot read the metrics from Prometheus")?);
        }
        for path in &self.metrics {
            sources.push(read_file(path, |name, input| mesh::read_metrics(name, input, &names))?);
        }
        let options = LogOptions { service, since: self.output.since, names: &names };
        for path in &self.access_log {
            sources.push(read_file(path, |name, input| mesh::read_log(name, input, &options))?);
        }
        Ok(sources)
    }
}

impl Output {
    fn start(&self) -> Result<Timestamp> {
        Ok(self.since.unwrap_or(Timestamp::now().checked_sub(USUAL_SPAN)?))
    }

    fn write(&self, sources: Vec<Source>) -> Result<ExitCode> {
        let mut evidence = Evidence::new(Vec::new());
        evidence.merge(Evidence::new(sources));
        write_whole(&self.out, serde_json::to_string_pretty(&evidence)? + "\n")?;
        for source in &evidence.sources {
            say(plain_line(&source.summary()));
        }
        say(format!("Wrote {}.", self.out.display()));
        if evidence.sources.iter().any(|it| it.cut) {
            warn("warning: a source is cut, so some calls are missing");
            return Ok(ExitCode::from(INCOMPLETE));
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn prometheus(url: &str) -> Result<palisade_http::Client> {
    ensure!(
        url.starts_with("http://") || url.starts_with("https://"),
        "--prometheus takes a URL that starts with http:// or https://"
    );
    let mut settings = Settings::new(url);
    if let Some(token) = std::env::var("PROMETHEUS_TOKEN").ok().filter(|it| !it.is_empty()) {
        settings.headers.push(("authorization".into(), format!("Bearer {token}")));
    }
    Ok(palisade_http::Client::new(settings, signals::interrupt())?)
}

fn read_file(
    path: &Path,
    read: impl FnOnce(&str, Box<dyn BufRead>) -> Result<Source>,
) -> Result<Source> {
    let is_stdin = path.as_os_str() == "-";
    let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
    let open = || -> Result<Box<dyn BufRead>> {
        let raw: Box<dyn Read> =
            if is_stdin { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let mut raw = BufReader::new(raw);
        let is_gzip = raw.fill_buf()?.starts_with(&GZIP);
        let bytes: Box<dyn Read> =
            if is_gzip { Box::new(MultiGzDecoder::new(raw)) } else { Box::new(raw) };
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, text)))
    };
    open().and_then(|input| read(&name, input)).with_context(|| format!("cannot read {name}"))
}

fn parse_since(text: &str) -> Result<Timestamp, &'static str> {
    let now = Timestamp::now();
    let by_date = || Some(text.parse::<Date>().ok()?.to_zoned(TimeZone::UTC).ok()?.timestamp());
    let by_span = || {
        let length = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours());
        now.checked_sub(length.ok()?.abs()).ok()
    };
    match text.parse().ok().or_else(by_date).or_else(by_span) {
        Some(since) if since < now => Ok(since),
        Some(_) => Err("it must lie in the past"),
        None => Err("write it as 90m, 12h, 7d, 2026-01-31 or 2026-01-31T12:00:00Z"),
    }
}
