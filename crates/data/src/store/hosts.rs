//! `data.hosts`: where data may lead, beyond its own store.

use super::url::{Url, is_web};

#[derive(Clone, Default)]
pub struct Hosts(pub Vec<String>);

/// `*` at the start of the pattern stands for anything.
fn fits(pattern: &str, host: &str) -> bool {
    let [pattern, host] = [pattern, host].map(str::to_ascii_lowercase);
    // What a client would read as the end of the host must not pass for a part of it.
    let is_plain = || host.chars().all(|letter| letter.is_alphanumeric() || "-_.:".contains(letter));
    pattern.strip_prefix('*').map_or(pattern == host, |ending| host.ends_with(ending) && is_plain())
}

impl Hosts {
    /// A host without a scheme is one of the web, and without a port it has any.
    pub fn admit(&self, url: &Url) -> bool {
        let port = url.host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
        let is_host = |host: &str| fits(host, url.host) || port.is_some_and(|(name, _)| fits(host, name));
        self.0.iter().any(|listed| match Url::parse(listed) {
            Some(listed) => listed.scheme.eq_ignore_ascii_case(url.scheme) && is_host(listed.host),
            None => is_web(url.scheme) && is_host(listed),
        })
    }

    /// As it would be listed.
    pub fn entry_for(url: &Url) -> String {
        if is_web(url.scheme) { url.host.into() } else { format!("{}://{}", url.scheme, url.host) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_listed_is_admitted() {
        let hosts = Hosts(["a.test", "*.b.test", "c.test:81", "s3://photos"].map(String::from).into());
        let admits = |url| hosts.admit(&Url::parse(url).unwrap());
        assert!(
            ["http://A.test:8/x", "https://x.b.test/", "http://c.test:81", "s3://photos/x"].into_iter().all(admits)
        );
        let others = ["http://a.test@d.test/", "http://d.test#.b.test/", "http://c.test", "s3://a.test", "gs://photos"];
        assert!(!others.into_iter().any(admits));
    }
}
