//! How one kind of server speaks, so that its answers can be told from those of a proxy.

use crate::{Response, Retry};

#[derive(Clone, Copy)]
pub struct Dialect {
    /// Judges a status and body that are neither a success nor a 404.
    pub judge: fn(u16, &str) -> Retry,
    /// Says what a 404 looks like, going by its body and not by the signature.
    pub not_found: fn(&Response) -> NotFound,
    pub signature: Option<Signature>,
    /// A header that is `true` when the caller's rights have shortened a list.
    pub filtered: Option<&'static str>,
    /// Advice to add to the error, given the call and the words in which the server refused it.
    pub advise: fn(Call, &str) -> Option<String>,
}

/// What a request asks for.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub is_write: bool,
    /// Percent-encoded.
    pub path: &'a str,
    pub query: &'a [(String, String)],
    pub body: &'a [u8],
}

/// A header that the server puts on every answer, unless it is too old for that.
#[derive(Clone, Copy)]
pub struct Signature {
    pub header: &'static str,
    /// A path that every version answers, to see whether this server sends the header.
    pub probe_path: &'static str,
    /// Whether a successful answer at that path is the server's.
    pub is_probe_answer: fn(&Response) -> bool,
}

/// What a 404 looks like.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NotFound {
    /// The server's own words for an object that does not exist.
    Absent,
    /// The server's own words for a path that it does not have.
    NoEndpoint,
    /// How a server without the signature says `Absent`. A proxy might say the same.
    PerhapsAbsent,
    /// How an older server says `NoEndpoint`. A proxy might say the same.
    PerhapsNoEndpoint,
    /// The server never sends such a 404 without its signature.
    Foreign,
}

impl Dialect {
    /// For a server with no known quirks: each status means what HTTP says.
    pub const PLAIN: Self = Self {
        judge: |status, _| Retry::of_status(status),
        not_found: |_| NotFound::Absent,
        signature: None,
        filtered: None,
        advise: |_, _| None,
    };
}
