//! Web servers. `object_store`'s own client for them has one query for all objects, and follows any redirect.

use super::transport::{client, ignores_range, of_connection, of_status, refused, version_of};
use crate::store::hosts::Hosts;
use crate::store::remote::service::ObjectInfo;
use crate::store::url::Url;
use reqwest::header::{CONTENT_RANGE, CONTENT_TYPE, ETAG, HeaderName, LAST_MODIFIED, LOCATION, RANGE};
use reqwest::redirect::{Attempt, Policy};
use reqwest::{Response, StatusCode};
use std::io;
use std::ops::Range;

const MOST_REDIRECTS: usize = 10;
/// A body that states no length is read up to this much.
const LONGEST_UNSTATED: u64 = 256 << 20;

#[derive(Clone)]
pub struct Web(reqwest::Client);

pub fn lists_nothing() -> io::Error {
    refused("a web server lists no folders; give a table of the files, or shards as in `train-{000..146}.tar`")
}

fn header(response: &Response, name: HeaderName) -> Option<&str> {
    response.headers().get(name)?.to_str().ok()
}

fn may_follow(hosts: &Hosts, attempt: &Attempt) -> bool {
    let to = attempt.url();
    let is_same_server = attempt.previous().first().is_some_and(|from| {
        from.host() == to.host() && (from.origin() == to.origin() || (to.scheme() == "https" && to.port().is_none()))
    });
    attempt.previous().len() <= MOST_REDIRECTS
        && (is_same_server || Url::parse(to.as_str()).is_some_and(|to| hosts.admit(&to)))
}

fn unfollowed(response: &Response) -> Option<io::Error> {
    let to = response.url().join(header(response, LOCATION)?).ok()?;
    if to.origin() == response.url().origin() {
        return Some(refused("the server redirects without end; check the URL"));
    }
    let host = Hosts::entry_for(&Url::parse(to.as_str())?);
    Some(refused(format!("the server redirects to `{host}`; add that to `data.hosts` if you trust it")))
}

/// Up to `most` bytes.
async fn body(response: &mut Response, most: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(response.content_length().unwrap_or(0).min(most) as usize)?;
    while (bytes.len() as u64) <= most
        && let Some(chunk) = response.chunk().await.map_err(|error| of_connection(&error))?
    {
        bytes.extend_from_slice(&chunk);
    }
    bytes.truncate(most as usize);
    Ok(bytes)
}

impl Web {
    pub fn new(hosts: &Hosts) -> io::Result<Web> {
        let hosts = hosts.clone();
        let policy =
            move |attempt: Attempt| if may_follow(&hosts, &attempt) { attempt.follow() } else { attempt.stop() };
        client(Policy::custom(policy)).map(Web)
    }

    /// By a `GET`, because a signed URL holds for no other method.
    pub async fn info(self, url: String) -> io::Result<ObjectInfo> {
        Ok(self.read(url, 0..1).await?.1)
    }

    pub async fn read(self, url: String, range: Range<u64>) -> io::Result<(Vec<u8>, ObjectInfo)> {
        let request = self.0.get(url).header(RANGE, format!("bytes={}-{}", range.start, range.end - 1));
        let mut response = request.send().await.map_err(|error| match error.is_builder() {
            true => refused("it is no URL; correct it"),
            false => of_connection(&error),
        })?;
        let status = response.status();
        let is_page = header(&response, CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html"));
        if status.is_success() && is_page && response.url().path().ends_with('/') {
            return Err(lists_nothing());
        }
        let version = header(&response, ETAG).or(header(&response, LAST_MODIFIED)).map(version_of).unwrap_or_default();
        let stated = header(&response, CONTENT_RANGE).and_then(|text| text.strip_prefix("bytes ")?.split_once('/'));
        let start = stated.and_then(|(range, _)| range.split_once('-')?.0.parse::<u64>().ok());
        let len = stated.and_then(|(_, len)| len.parse::<u64>().ok());
        let (bytes, len) = match (status, len) {
            (StatusCode::PARTIAL_CONTENT, Some(len)) if start == Some(range.start) => {
                (body(&mut response, range.end - range.start).await?, len)
            }
            // The object ends before the range.
            (StatusCode::RANGE_NOT_SATISFIABLE, len) => (Vec::new(), len.unwrap_or(0)),
            // Whole files can still be read from a server that ignores `Range`.
            (StatusCode::OK, _) if range.start == 0 => match response.content_length() {
                Some(len) => (body(&mut response, range.end).await?, len),
                None => {
                    let mut bytes = body(&mut response, LONGEST_UNSTATED).await?;
                    let len =
                        Some(bytes.len() as u64).filter(|&len| len < LONGEST_UNSTATED).ok_or_else(ignores_range)?;
                    bytes.truncate(range.end as usize);
                    (bytes, len)
                }
            },
            (StatusCode::OK | StatusCode::PARTIAL_CONTENT, _) => return Err(ignores_range()),
            _ => return Err(unfollowed(&response).unwrap_or_else(|| of_status(status))),
        };
        Ok((bytes, ObjectInfo { len, version }))
    }
}
