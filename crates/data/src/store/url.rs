//! URLs, which travel as paths.

use crate::array::secrets::scheme_of;
use std::borrow::Cow;
use std::path::{Path, PathBuf};

pub fn is_url(path: &Path) -> bool {
    path.to_str().and_then(scheme_of).is_some()
}

pub fn is_web(scheme: &str) -> bool {
    ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web))
}

pub trait Resolve {
    /// As `join`, but a URL stands for itself, as an absolute path does.
    fn resolve(&self, name: impl AsRef<Path>) -> PathBuf;
}

impl Resolve for Path {
    fn resolve(&self, name: impl AsRef<Path>) -> PathBuf {
        if is_url(name.as_ref()) { name.as_ref().into() } else { self.join(name) }
    }
}

/// A file's path as a web server must be asked for it. A query that has a `=` stays one.
pub fn escaped(name: &str) -> String {
    let query = name.find('?').filter(|&at| name[at..].contains('='));
    let (path, query) = name.split_at(query.unwrap_or(name.len()));
    path.replace('%', "%25").replace('?', "%3F") + query
}

/// The same from any working folder.
pub fn absolute(path: impl AsRef<Path>) -> std::io::Result<PathBuf> {
    if is_url(path.as_ref()) { Ok(path.as_ref().into()) } else { std::path::absolute(path) }
}

/// With `/` where the system has joined its parts with something else.
pub fn text_of(path: &Path) -> Cow<'_, str> {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/").into() } else { text }
}

#[derive(Clone, Copy, Default)]
pub struct Url<'a> {
    pub scheme: &'a str,
    /// `name:password`.
    pub user: Option<&'a str>,
    /// With its port. It may be a bucket.
    pub host: &'a str,
    /// Empty, or from its first `/` on.
    pub path: &'a str,
    pub query: Option<&'a str>,
}

impl<'a> Url<'a> {
    pub fn parse(text: &'a str) -> Option<Url<'a>> {
        let scheme = scheme_of(text)?;
        let rest = &text[scheme.len() + "://".len()..];
        // Off the web, a question mark is also a pattern's, and Azure writes `container@account`.
        let query = rest.split_once('?').filter(|(_, query)| is_web(scheme) || query.contains('='));
        let rest = query.map_or(rest, |(before, _)| before);
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let user = authority.rsplit_once('@').filter(|(user, _)| is_web(scheme) || user.contains(':'));
        let host = user.map_or(authority, |(_, host)| host);
        Some(Url { scheme, user: user.map(|(user, _)| user), host, path, query: query.map(|(_, query)| query) })
    }

    pub fn has_origin_of(&self, other: &Url) -> bool {
        self.scheme.eq_ignore_ascii_case(other.scheme) && self.host.eq_ignore_ascii_case(other.host)
    }

    /// Without what may be secret.
    pub fn bare(self) -> Url<'a> {
        Url { user: None, query: None, ..self }
    }

    /// One spelling for each object: without `.` and `..`, which never leads off the host.
    pub fn normalised(self) -> String {
        let mut path = String::with_capacity(self.path.len());
        for part in self.path.split('/').skip(1) {
            match part {
                "." => {}
                ".." => path.truncate(path.rfind('/').unwrap_or(0)),
                "" if !is_web(self.scheme) => {}
                _ => path.extend(["/", part]),
            }
        }
        Url { scheme: &self.scheme.to_ascii_lowercase(), path: &path, ..self }.to_string()
    }
}

impl std::fmt::Display for Url<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}://", self.scheme)?;
        self.user.iter().try_for_each(|user| write!(out, "{user}@"))?;
        write!(out, "{}{}", self.host, self.path)?;
        self.query.iter().try_for_each(|query| write!(out, "?{query}"))
    }
}

/// What a file may be called in front of others.
pub fn bare(text: &str) -> Cow<'_, str> {
    Url::parse(text).map_or(text.into(), |url| url.bare().to_string().into())
}

/// As `bare`, for a name that may also start at `root`.
pub fn shown_name(root: &Path, name: &str) -> String {
    let is_on_the_web = root.to_str().and_then(scheme_of).is_some_and(is_web);
    bare(name.split_once('?').filter(|_| is_on_the_web).map_or(name, |(before, _)| before)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_has_one_spelling() {
        for (text, normal) in [
            ("S3://bucket/a//./b/../c.png", "s3://bucket/a/c.png"),
            ("s3://bucket/../../other/a/", "s3://bucket/other/a"),
            ("https://me:pw@host:8/a//b/?up=/../x", "https://me:pw@host:8/a//b/?up=/../x"),
            ("file:///data/a", "file:///data/a"),
        ] {
            assert_eq!(Url::parse(text).unwrap().normalised(), normal);
        }
        assert_eq!(bare("https://me:pw@host/a?b"), "https://host/a");
        assert_eq!(bare("s3://bucket/a-??.tar"), "s3://bucket/a-??.tar");
        assert!(!is_url("C://data".as_ref()) && !is_url("photos/s3://a".as_ref()));
    }
}
